//! A suite's results are printed as they come if their format allows, and otherwise together at the end.

use std::path::PathBuf;
use std::slice;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use engine::events::{Event, Observer};
use engine::notify::{News, headline};
use engine::workflows::run::Presenter;
use model::reason::Status;
use model::record::Record;

use crate::cli::invocation::write_result;
use crate::output::printer::Printer;
use crate::output::{self, Format, Palette, text};

#[derive(Clone)]
pub struct OutputFile {
    pub format: Format,
    pub path: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    Everything,
    /// Only results that are not ok are shown.
    Trouble,
    /// Only alerts and recoveries are shown.
    Changes,
}

impl Shown {
    fn includes(self, record: &Record) -> bool {
        match self {
            Self::Everything => true,
            Self::Trouble => record.status != Status::Ok,
            Self::Changes => false,
        }
    }
}

pub struct ResultPresenter<'a> {
    screen: Arc<Screen>,
    is_live: bool,
    files: &'a [OutputFile],
    /// This says whether every file was written, and holds the first error if not.
    written: Result<()>,
}

struct Screen {
    format: Format,
    shown: Shown,
    printer: Mutex<Printer>,
}

impl<'a> ResultPresenter<'a> {
    pub fn new(format: Format, shown: Shown, probes: usize, files: &'a [OutputFile]) -> Self {
        let is_live = format.is_incremental() && probes > 1 && shown != Shown::Changes;
        let printer = if is_live {
            Printer::for_many()
        } else {
            Printer::for_one()
        };
        Self {
            screen: Arc::new(Screen {
                format,
                shown,
                printer: Mutex::new(printer),
            }),
            is_live,
            files,
            written: Ok(()),
        }
    }

    /// Gives the observer that prints each result as it comes, if they are printed so.
    pub fn live_observer(&self) -> Option<Arc<dyn Observer>> {
        if self.is_live {
            Some(self.screen.clone())
        } else {
            None
        }
    }

    /// Waits for the reader to take all that was printed, and says whether the files were written.
    pub fn finish(self) -> Result<()> {
        self.screen.printer().flush();
        self.written
    }

    /// All of them are tried, even if one fails.
    fn write_files(&mut self, results: &[Record]) {
        for file in self.files {
            let written = write_result(&file.path, &file.format.render(results, Palette::NONE));
            if self.written.is_ok() {
                self.written = written;
            }
        }
    }
}

impl Presenter for ResultPresenter<'_> {
    fn results(&mut self, results: &[Record]) {
        self.write_files(results);
        let screen = &self.screen;
        if !results.iter().any(|record| screen.shown.includes(record)) {
            return;
        }
        if !self.is_live {
            screen.print(results);
        } else if screen.format == Format::Text {
            screen
                .printer()
                .print(format!("\n{}\n", text::totals(results)));
        }
    }

    fn changes(&mut self, news: &[News], results: &[Record]) -> bool {
        let format = self.screen.format;
        let text = if format.is_incremental() {
            news.iter().map(|news| render_news(news, format)).collect()
        } else {
            format.render(results, Palette::NONE)
        };
        output::print(text).unwrap_or(false)
    }
}

fn render_news(news: &News, format: Format) -> String {
    let mut text = String::new();
    for item in &news.items {
        if format == Format::Text {
            text += &headline(news, item);
            text.push('\n');
        }
        if let Some(record) = item.latest() {
            text += &format.render(&[record.for_sharing()], Palette::for_stdout());
        }
    }
    text
}

impl Screen {
    fn print(&self, results: &[Record]) {
        self.printer()
            .print(self.format.render(results, Palette::for_stdout()));
    }

    fn printer(&self) -> std::sync::MutexGuard<'_, Printer> {
        self.printer.lock().expect("nothing panics while printing")
    }
}

impl Observer for Screen {
    fn observe(&self, event: Event) {
        if let Event::Finished { run } = event
            && self.shown.includes(run)
        {
            self.print(slice::from_ref(run));
        }
    }
}
