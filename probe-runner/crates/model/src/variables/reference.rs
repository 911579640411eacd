//! Text refers to a variable as `${NAME}` or `${NAME:-default}`.

const OPENING: &str = "${";

pub struct Reference<'a> {
    pub name: &'a str,
    pub default: Option<&'a str>,
    /// This is the text before it. During an expansion it is already expanded.
    pub preceded_by: &'a str,
}

impl<'a> Reference<'a> {
    fn new(inside_braces: &'a str, preceded_by: &'a str) -> Self {
        let (name, default) = match inside_braces.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (inside_braces, None),
        };
        Self {
            name,
            default,
            preceded_by,
        }
    }

    /// A shell's `${1}` and `${#list}` do not.
    pub fn names_a_variable(&self) -> bool {
        let is_allowed = |letter: char| letter.is_alphanumeric() || letter == '_';
        self.name.starts_with(char::is_alphabetic) && self.name.chars().all(is_allowed)
    }
}

/// The text is cut around its first `${`, and the first `}` after that.
struct Braces<'a> {
    before: &'a str,
    inside: &'a str,
    after: &'a str,
}

impl<'a> Braces<'a> {
    fn first_in(text: &'a str) -> Option<Self> {
        let (before, rest) = text.split_once(OPENING)?;
        let (inside, after) = rest.split_once('}')?;
        Some(Self {
            before,
            inside,
            after,
        })
    }
}

pub fn expand<E>(
    text: &str,
    mut value_of: impl FnMut(Reference) -> Result<String, E>,
) -> Result<String, E> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some(braces) = Braces::first_in(rest) {
        expanded += braces.before;
        let value = value_of(Reference::new(braces.inside, &expanded))?;
        expanded += &value;
        rest = braces.after;
    }
    Ok(expanded + rest)
}

pub fn innermost(text: &str) -> impl Iterator<Item = Reference<'_>> {
    let all = std::iter::successors(Braces::first_in(text), |braces| {
        Braces::first_in(braces.after)
    });
    all.map(move |braces| {
        let inside = braces.inside.rsplit(OPENING).next().unwrap_or_default();
        let length = OPENING.len() + inside.len() + "}".len();
        let start = text.len() - braces.after.len() - length;
        Reference::new(inside, &text[..start])
    })
}
