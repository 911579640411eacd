//! Hermes's versions differ in how they call a provider, and so in what protects a job.

use std::fmt;
use std::path::{Path, PathBuf};

use jiff::civil::{Date, date};

use warden::files;

use crate::cron::jobs_file::JobsFile;
use crate::gateway;
use crate::loose_json::{self, text};

const VERSION_FILE: &str = "hermes_cli/__init__.py";
const FIRST_STREAMING_RELEASE: Date = date(2026, 9, 1);
/// Only versions after 0.19 write these fields of a job.
const LATER_FIELDS: [&str; 4] = [
    "failure_streak",
    "last_dispatch",
    "monitor_script",
    "last_fire_error",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub number: Option<String>,
    pub generation: Generation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Generation {
    /// Up to 0.19, a call has only a timeout between reads, and the watchdog ends a drip.
    July,
    /// In 0.20, a call that makes no progress is cut off.
    August,
    /// From September 2026, calls are streamed, and a pinned job gets no fallback.
    September,
    /// The home shows only that it is later than July.
    AugustOrLater,
    Unknown,
}

impl Generation {
    pub fn may_be_july(self) -> bool {
        matches!(self, Self::July | Self::Unknown)
    }

    pub fn is_after_july(self) -> bool {
        !self.may_be_july()
    }

    pub fn may_deny_pinned_jobs_a_fallback(self) -> bool {
        !matches!(self, Self::July | Self::August)
    }

    /// Every version streams on the other wires.
    pub fn streams_chat(self) -> bool {
        self == Self::September
    }
}

impl Version {
    /// Hermes is not run for this, since it would ask the network for updates.
    pub fn find(folder: &Path) -> Self {
        let installed = places_of_code(folder)
            .into_iter()
            .find_map(|place| Self::in_code(&place));
        let last_checked = || {
            Self::of(
                &text(&loose_json::read(&folder.join(".update_check"))["ver"])?,
                None,
            )
        };
        installed
            .or_else(last_checked)
            .unwrap_or_else(|| Self::shown_by_jobs(folder))
    }

    fn in_code(place: &Path) -> Option<Self> {
        let source = files::read_regular_text(&place.join(VERSION_FILE), files::MIB).ok()?;
        let constant = |name: &str| {
            source
                .lines()
                .find_map(|line| line.strip_prefix(name)?.split(['"', '\'']).nth(1))
        };
        let released =
            constant("__release_date__").and_then(|text| Date::strptime("%Y.%m.%d", text).ok());
        Self::of(constant("__version__")?, released)
    }

    fn of(number: &str, released: Option<Date>) -> Option<Self> {
        let mut parts = number.split('.').map(str::parse::<u32>);
        let major_and_minor = (parts.next()?.ok()?, parts.next()?.ok()?);
        let generation = if major_and_minor >= (0, 21) || released >= Some(FIRST_STREAMING_RELEASE)
        {
            Generation::September
        } else if major_and_minor == (0, 20) {
            Generation::August
        } else {
            Generation::July
        };
        Some(Self {
            number: Some(number.to_owned()),
            generation,
        })
    }

    fn shown_by_jobs(folder: &Path) -> Self {
        let is_later = JobsFile::read(folder)
            .is_ok_and(|file| LATER_FIELDS.iter().any(|field| file.has_field(field)));
        Self {
            number: None,
            generation: if is_later {
                Generation::AugustOrLater
            } else {
                Generation::Unknown
            },
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (&self.number, self.generation) {
            (Some(number), _) => write!(formatter, "Hermes {number}"),
            (None, Generation::AugustOrLater) => formatter.write_str("a Hermes later than 0.19"),
            (None, _) => formatter.write_str("a Hermes whose version was not found"),
        }
    }
}

/// The program that the gateway runs comes first, then the installer's checkout, and then the one on the path.
fn places_of_code(folder: &Path) -> Vec<PathBuf> {
    let mut places = Vec::new();
    for file in [gateway::PID_FILE, gateway::STATE_FILE] {
        let program = text(&loose_json::read(&folder.join(file))["argv"][0]).map(PathBuf::from);
        places.extend(
            program
                .filter(|path| path.is_absolute())
                .iter()
                .flat_map(|path| places_near(path)),
        );
    }
    // A profile is two folders below its root.
    places.extend(
        folder
            .ancestors()
            .step_by(2)
            .take(2)
            .map(|root| root.join("hermes-agent")),
    );
    let path = std::env::var_os("PATH").unwrap_or_default();
    places.extend(
        std::env::split_paths(&path).flat_map(|folder| places_near(&folder.join("hermes"))),
    );
    places
}

/// A program is in its package, in a virtual environment, or in one inside a checkout.
fn places_near(program: &Path) -> Vec<PathBuf> {
    let Ok(program) = program.canonicalize() else {
        return Vec::new();
    };
    let mut places = Vec::new();
    for folder in program.ancestors().skip(1).take(3) {
        places.push(folder.to_owned());
        let libraries = folder
            .join("lib")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let pythons =
            libraries.filter(|entry| entry.file_name().to_string_lossy().starts_with("python"));
        places.extend(pythons.map(|python| python.path().join("site-packages")));
    }
    places
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixture::TestHome;

    fn generation_of(home: &TestHome) -> Generation {
        Version::find(&home.home().folder().unwrap()).generation
    }

    #[test]
    fn the_checkout_gives_the_generation_by_its_number_or_its_date() {
        for (number, released, expected) in [
            ("0.19.0", "2026.7.20", Generation::July),
            ("0.20.1", "2026.8.13", Generation::August),
            ("0.20.6", "2026.9.4", Generation::September),
            ("0.21.3", "", Generation::September),
            ("1.0.0", "", Generation::September),
        ] {
            let home = TestHome::with_jobs(&[]);
            let source = format!("__version__ = \"{number}\"\n__release_date__ = \"{released}\"\n");
            home.write(&format!("hermes-agent/{VERSION_FILE}"), &source);
            assert_eq!(generation_of(&home), expected, "{number}");
        }
    }

    #[test]
    fn the_gateways_own_program_comes_before_an_old_checkout() {
        let home = TestHome::with_jobs(&[]);
        home.write(
            &format!("hermes-agent/{VERSION_FILE}"),
            "__version__ = '0.19.0'",
        );
        home.write("venv/bin/hermes", "");
        home.write(
            &format!("venv/lib/python3.12/site-packages/{VERSION_FILE}"),
            "__version__ = '0.20.1'",
        );
        let program = home.home().file("venv/bin/hermes").unwrap();
        home.write(
            gateway::PID_FILE,
            &json!({"argv": [program, "gateway"]}).to_string(),
        );
        assert_eq!(generation_of(&home), Generation::August);
    }

    #[test]
    fn with_no_code_a_jobs_fields_show_a_later_version() {
        let home = TestHome::with_job(json!({"failure_streak": 0}), &[]);
        assert_eq!(
            Version::shown_by_jobs(&home.home().folder().unwrap()).generation,
            Generation::AugustOrLater
        );
    }
}
