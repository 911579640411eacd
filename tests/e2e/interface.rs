//! Snapshots pin what users and their scripts rely on: the help of every command, and the schemas.
//!
//! After a change that you mean, run these tests with `INSTA_UPDATE=always` and read the diff.

use crate::support::Sandbox;

/// Gives the names that a help page lists as commands. Clap's own `help` has no page.
fn subcommands(page: &str) -> Vec<&str> {
    page.lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty())
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .collect()
}

/// Gives the help of a command, followed by that of every command below it.
fn help_from(sandbox: &Sandbox, command: &str) -> String {
    let line = format!("{command} --help");
    let page = sandbox.run(&line).exits(0).stdout;
    let mut pages = format!("======== probe-runner{line}\n{page}\n");
    for name in subcommands(&page) {
        pages += &help_from(sandbox, &format!("{command} {name}"));
    }
    pages
}

#[test]
fn the_help_of_every_command_is_unchanged() {
    insta::assert_snapshot!("help", help_from(&Sandbox::new(), ""));
}

#[test]
fn the_help_of_the_hidden_command_is_unchanged() {
    insta::assert_snapshot!("help_hidden", help_from(&Sandbox::new(), " man-pages"));
}

#[test]
fn the_schema_of_the_configuration_is_unchanged() {
    let schema = Sandbox::new().run("schema config").exits(0).stdout;
    insta::assert_snapshot!("schema_config", schema);
}

#[test]
fn the_schema_of_a_record_is_unchanged() {
    let schema = Sandbox::new().run("schema record").exits(0).stdout;
    insta::assert_snapshot!("schema_record", schema);
}
