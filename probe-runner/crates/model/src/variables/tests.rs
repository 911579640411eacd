use std::assert_matches;
use std::collections::HashMap;
use std::path::Path;

use proptest::prelude::*;

use super::{Precedence, SyntaxError, Variables, dotenv};

fn parse(text: &str) -> Result<HashMap<String, String>, SyntaxError> {
    dotenv::parse(text, |_, in_file| in_file)
}

#[test]
fn it_reads_what_python_dotenv_reads() {
    let text = "# c=1\r\nexport A = one two # note\nB='x#y' # c\nC=\"l\\n2\nl3\"\nD=x#y\n\
                E=$A-${A}-${NO_SUCH_VARIABLE:-d}\nnoise\nF=1\nF=2";
    let expected = [
        ("A", "one two"),
        ("B", "x#y"),
        ("C", "l\n2\nl3"),
        ("D", "x#y"),
        ("E", "$A-one two-d"),
        ("F", "2"),
    ];
    let expected = expected.map(|(name, value)| (name.to_owned(), value.to_owned()));
    assert_eq!(parse(text).unwrap(), expected.into());
}

#[test]
fn an_error_names_the_line_and_not_its_value() {
    let error = parse("A=1\nKEY=\"sk-secret\n").unwrap_err();
    assert_eq!(error.to_string(), "the quote on line 2 is never closed");
}

#[test]
fn the_lines_of_a_quoted_value_are_counted() {
    let error = parse("A='1\n2'\nKEY='").unwrap_err();
    assert_matches!(error, SyntaxError::UnclosedQuote { line: 3 });
}

#[test]
fn a_value_cannot_double_for_ever() {
    let text = format!("A=x\n{}", "A=${A}${A}\n".repeat(60));
    assert_matches!(parse(&text), Err(SyntaxError::TooLong { .. }));
}

#[test]
fn the_precedence_chooses_between_the_file_and_the_environment() {
    for (precedence, wanted) in [
        (Precedence::Environment, "outside"),
        (Precedence::File, "inside"),
    ] {
        let variables = Variables::of_environment(|_| Some("outside".to_owned()))
            .with_file(Path::new(".env"), "A=inside", precedence)
            .unwrap();
        assert_eq!(variables.get("A").unwrap(), wanted);
    }
}

#[test]
fn references_are_listed_without_being_expanded() {
    for (text, wanted) in [
        ("$A ${B} ${C:-default} ${D", &["B", "C"][..]),
        ("${A:-${B}}", &["B"]),
        ("${1} ${#list} ${a b} ${}", &[]),
    ] {
        let names: Vec<_> = Variables::references(text)
            .filter(super::Reference::names_a_variable)
            .map(|reference| reference.name)
            .collect();
        assert_eq!(names, wanted, "{text}");
    }
}

#[test]
fn a_listed_reference_knows_the_text_before_it() {
    let last = Variables::references("${A} and ${B:-${C}}").last().unwrap();
    assert_eq!(last.preceded_by, "${A} and ${B:-");
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(256))]

    #[test]
    fn a_quoted_value_comes_back_whatever_precedes_it(
        value in "[^\r$]{0,20}",
        noise in "([A-Z =#$}{é\t]{0,12}\n){0,4}",
    ) {
        let escaped = value.replace('\\', "\\\\").replace('"', "\\\"");
        let text = format!("{noise}K1=\"{escaped}\"\n");
        prop_assert_eq!(&parse(&text).unwrap()["K1"], &value);
    }
}
