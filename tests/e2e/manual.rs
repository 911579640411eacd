//! The manual and the examples stay true. Its command lines and defaults are checked beside the code that has them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use model::reason::Reason;
use model::text::parse;
use simulator::Reply;

use crate::set_up::cron_command;
use crate::support::*;

fn files_in(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let paths = fs::read_dir(Path::new(ROOT).join(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let chosen = paths.filter(|path| path.extension().is_some_and(|own| own == extension));
    chosen
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn pages() -> Vec<(PathBuf, String)> {
    [files_in("docs", "md"), files_in("", "md")].concat()
}

fn blocks(language: &str) -> Vec<String> {
    let fence = format!("```{language}\n");
    let blocks: Vec<_> = pages()
        .iter()
        .flat_map(|(_, page)| {
            page.split(&fence)
                .skip(1)
                .map(|rest| rest.split("```").next().unwrap().to_owned())
                .collect::<Vec<_>>()
        })
        .collect();
    assert!(!blocks.is_empty());
    blocks
}

fn read(name: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(name)).unwrap()
}

#[test]
fn configurations_records_and_queries_in_the_manual_work() {
    let sandbox = Sandbox::new();
    for configuration in blocks("toml")
        .into_iter()
        .chain([read("examples/config.toml")])
    {
        sandbox.configure(&configuration);
        sandbox.run("history").exits(0).never_says("warning");
    }
    crate::history::import(
        &sandbox,
        blocks("json")
            .iter()
            .map(|record| record.replace('\n', "") + "\n"),
    );
    let database = rusqlite::Connection::open(sandbox.state().join("history.db")).unwrap();
    blocks("sql")
        .iter()
        .for_each(|query| assert!(database.prepare(query).unwrap().column_count() > 0));
}

#[test]
fn the_verdict_table_is_the_programs() {
    let page = read("docs/verdicts.md");
    for reason in Reason::ALL {
        let class = reason
            .class()
            .map(|class| format!("`{class}` "))
            .unwrap_or_default();
        let start = format!(
            "| `{}` | {} | {class}| ",
            reason.status(),
            reason.status().exit_code()
        );
        assert!(
            page.lines().any(|line| line
                .strip_prefix(&start)
                .is_some_and(|reasons| reasons.contains(&format!("`{reason}`")))),
            "{reason}"
        );
    }
}

#[test]
fn links_lead_somewhere() {
    for (path, page) in pages() {
        for link in page
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|link| !link.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let anchors: BTreeSet<_> = text
                .lines()
                .filter(|line| line.starts_with('#'))
                .map(parse::letters)
                .collect();
            assert!(
                target.exists() && (anchor.is_empty() || anchors.contains(&parse::letters(anchor))),
                "{}: {link}",
                path.display()
            );
        }
    }
}

#[test]
fn the_crontab_and_launchd_examples_run() {
    let (sandbox, server) = (Sandbox::new(), serve(simulator::by_model));
    sandbox.configure(&crate::call_policy::chain(&server, &["m"]));
    sandbox.script("bin/sync.sh", "");
    sandbox
        .sh("mkdir -p .cargo/bin && ln -s \"$PR\" .cargo/bin/probe-runner")
        .exits(0);
    let lines = read("examples/crontab") + &read("README.md");
    for line in lines.lines().filter(|line| line.contains("* * *")) {
        sandbox.sh(&cron_command(line)).exits(0).says_nothing();
    }
    sandbox.write("agent.plist", read("examples/launchd.plist"));
    sandbox.sh("python3 -c 'import plistlib, subprocess; subprocess.check_call(plistlib.load(open(\"agent.plist\", \"rb\"))[\"ProgramArguments\"])'").exits(0);
    assert_eq!(sandbox.reasons(), ["ok"; 4]);
}

#[test]
fn the_notification_examples_deliver() {
    let server = serve(|_| Reply::whole(200, &[], "ok"));
    for (_, configuration) in files_in("examples/notify", "toml") {
        let mut sandbox = Sandbox::with_config(&configuration);
        sandbox.set("ALERT_URL", server.base_url());
        sandbox.run("check --notify").exits(0);
    }
    assert_eq!(
        server
            .requests()
            .iter()
            .filter(|request| request.body.contains("This is a test"))
            .count(),
        5
    );
}
