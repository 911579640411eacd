//! The manual and the examples stay true. The manual's command lines and defaults are checked
//! beside the code that has them.

use std::fs;
use std::path::{Path, PathBuf};

use model::reason::Reason;
use simulator::{Reply, Simulator};

use crate::support::{
    Sandbox, cron_command, name_case, provider_chain, read_from_repository, repository_path, serve,
    serve_by_model,
};

const RUN_LAUNCH_AGENT: &str = "\
import plistlib, subprocess
subprocess.check_call(plistlib.load(open('agent.plist', 'rb'))['ProgramArguments'])";

struct Document {
    path: PathBuf,
    content: String,
}

fn documents_in(folder: &str, extension: &str) -> Vec<Document> {
    let mut documents = Vec::new();
    for entry in fs::read_dir(repository_path(folder)).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|own| own == extension) {
            let content = fs::read_to_string(&path).unwrap();
            documents.push(Document { path, content });
        }
    }
    documents
}

fn pages() -> Vec<Document> {
    let mut pages = documents_in("docs", "md");
    pages.extend(documents_in("", "md"));
    pages
}

/// Gives each piece of `content` that lies between an `opening` and the next `closing`.
fn enclosed<'a>(content: &'a str, opening: &str, closing: &str) -> Vec<&'a str> {
    content
        .split(opening)
        .skip(1)
        .map(|rest| rest.split(closing).next().unwrap())
        .collect()
}

fn code_blocks(language: &str) -> Vec<String> {
    let fence = format!("```{language}\n");
    let mut blocks = Vec::new();
    for page in pages() {
        for block in enclosed(&page.content, &fence, "```") {
            blocks.push(block.to_owned());
        }
    }
    assert!(!blocks.is_empty(), "the manual has no {language}");
    blocks
}

fn with_the_manuals_records() -> Sandbox {
    let sandbox = Sandbox::with_config(&read_from_repository("examples/config.toml"));
    let records = code_blocks("json");
    sandbox.import(records.iter().map(|record| record.replace('\n', "") + "\n"));
    sandbox
}

#[test]
fn its_configurations_load_without_a_warning() {
    let mut configurations = code_blocks("toml");
    configurations.push(read_from_repository("examples/config.toml"));
    let sandbox = Sandbox::new();
    for configuration in configurations {
        name_case(&configuration);
        sandbox.configure(&configuration);
        sandbox.run("history").exits(0).never_says("warning");
    }
}

#[test]
fn its_records_can_be_imported_and_its_queries_fit_the_database() {
    let sandbox = with_the_manuals_records();
    let database = sandbox.database();
    for query in code_blocks("sql") {
        name_case(&query);
        assert!(database.prepare(&query).unwrap().column_count() > 0);
    }
}

#[test]
fn the_verdict_table_is_the_programs() {
    let page = read_from_repository("docs/verdicts.md");
    for reason in Reason::ALL {
        let status = reason.status();
        let class = match reason.class() {
            Some(class) => format!("`{class}` "),
            None => String::new(),
        };
        let row_start = format!("| `{status}` | {} | {class}| ", status.exit_code());
        let is_listed = page
            .lines()
            .filter_map(|row| row.strip_prefix(&row_start))
            .any(|reasons| reasons.contains(&format!("`{reason}`")));
        assert!(is_listed, "{reason}");
    }
}

/// An anchor and its heading differ only in case and punctuation.
fn letters_of(heading: &str) -> String {
    let mut letters = heading.to_ascii_lowercase();
    letters.retain(char::is_alphanumeric);
    letters
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    fs::read_to_string(page)
        .unwrap()
        .lines()
        .filter(|line| line.starts_with('#'))
        .any(|heading| letters_of(heading) == letters_of(anchor))
}

fn leads_somewhere(link: &str, from: &Path) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() {
        from.to_owned()
    } else {
        from.with_file_name(file)
    };
    target.exists() && (anchor.is_empty() || has_heading(&target, anchor))
}

#[test]
fn links_lead_somewhere() {
    for Document { path, content } in pages() {
        let links = enclosed(&content, "](", ")");
        for link in links.into_iter().filter(|link| !link.contains("://")) {
            assert!(leads_somewhere(link, &path), "{}: {link}", path.display());
        }
    }
}

/// Installs the binary, a provider and a job where the examples expect them.
fn as_the_examples_expect(server: &Simulator) -> Sandbox {
    let sandbox = Sandbox::with_config(&provider_chain(server, &["m"]));
    sandbox.script("bin/sync.sh", "");
    sandbox
        .sh(r#"mkdir -p .cargo/bin && ln -s "$PR" .cargo/bin/probe-runner"#)
        .exits(0);
    sandbox
}

#[test]
fn the_crontab_examples_run() {
    let server = serve_by_model();
    let sandbox = as_the_examples_expect(&server);
    let examples = read_from_repository("examples/crontab") + &read_from_repository("README.md");
    for line in examples.lines().filter(|line| line.contains("* * *")) {
        sandbox.sh(&cron_command(line)).exits(0).says_nothing();
    }
    assert_eq!(sandbox.reasons(), ["ok"; 3]);
}

#[test]
fn the_launchd_example_runs() {
    let server = serve_by_model();
    let sandbox = as_the_examples_expect(&server);
    sandbox.write(
        "agent.plist",
        read_from_repository("examples/launchd.plist"),
    );
    sandbox.write("launchd.py", RUN_LAUNCH_AGENT);
    sandbox.sh("python3 launchd.py").exits(0);
    assert_eq!(sandbox.reasons(), ["ok"]);
}

#[test]
fn the_notification_examples_deliver() {
    let server = serve(|_| Reply::whole(200, &[], "ok"));
    for example in documents_in("examples/notify", "toml") {
        name_case(&example.path);
        let mut sandbox = Sandbox::with_config(&example.content);
        sandbox.set("ALERT_URL", server.base_url());
        sandbox.set("ALERT_KEY", "the-key");
        sandbox.run("check --notify").exits(0);
    }
    let mut delivered = server.requests();
    delivered.retain(|request| request.body.contains("This is a test"));
    assert_eq!(delivered.len(), 9);
}
