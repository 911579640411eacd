//! One value in a file is changed, and every other byte stays, comments included. The file is then parsed again, to prove
//! that this value changed and nothing else did.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use model::variables::{Precedence, Variables};
use warden::files;

use crate::error::Error;
use crate::profile::config_yaml;
use crate::profile::guarded::SettingChange;

pub struct TextFile {
    pub path: PathBuf,
    /// There is none if the file does not exist.
    pub as_read: Option<String>,
    pub text: String,
}

impl TextFile {
    pub fn read(folder: &Path, name: &str) -> Result<Self, Error> {
        let path = folder.join(name);
        let read =
            files::require_regular(&path).and_then(|()| files::read_bytes(&path, 4 * files::MIB));
        let as_read = match read {
            Ok(bytes) => Some(String::from_utf8(bytes).map_err(|_| Error::NotUtf8(path.clone()))?),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(Error::unreadable(&path, error)),
        };
        Ok(Self {
            path,
            text: as_read.clone().unwrap_or_default(),
            as_read,
        })
    }

    pub fn is_changed(&self) -> bool {
        self.as_read.as_deref().unwrap_or_default() != self.text
    }

    pub fn change_setting(&mut self, change: &SettingChange) -> Result<(), Error> {
        let mut wanted =
            config_yaml::parse(&self.text).map_err(|cause| Error::unreadable(&self.path, cause))?;
        if let Some(value) = wanted.pointer_mut(&change.place) {
            *value = change.after.as_str().into();
        }
        let is_right =
            |text: &str| config_yaml::parse(text).is_ok_and(|settings| settings == wanted);
        if self.replace_one(&change.before, &change.after, is_right) {
            return Ok(());
        }
        Err(Error::CannotEdit {
            path: self.path.clone(),
            setting: change.dotted(),
        })
    }

    /// Says whether the value was written out, so that it could be replaced.
    pub fn replace_variable(&mut self, name: &str, before: &str, after: &str) -> bool {
        // The value may be written out in another variable, which this one and others refer to.
        let has_own_line = |text: &str| {
            text.lines()
                .any(|line| variable_in(line, name).as_deref() == Some(after))
        };
        self.replace_one(before, after, |text| {
            variable_in(text, name).as_deref() == Some(after) && has_own_line(text)
        })
    }

    /// The last assignment wins. Gives the text that was added.
    pub fn append_variable(&mut self, name: &str, value: &str) -> String {
        let line_break = if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let is_at_line_start = self.text.is_empty() || self.text.ends_with('\n');
        let added = format!(
            "{}{name}={value}{line_break}",
            if is_at_line_start { "" } else { line_break }
        );
        self.text += &added;
        added
    }

    pub fn remove_variable(&mut self, name: &str, added: &str) {
        if let Some(rest) = self.text.strip_suffix(added) {
            self.text = rest.to_owned();
            return;
        }
        // Lines have been added since, or Hermes has written the file anew.
        let value = added.trim().split_once('=').map(|(_, value)| value);
        let is_ours = |line: &&str| variable_in(line, name).as_deref() == value;
        self.text = self
            .text
            .split_inclusive('\n')
            .filter(|line| !is_ours(line))
            .collect();
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        variable_in(&self.text, name)
    }

    fn replace_one(&mut self, before: &str, after: &str, is_right: impl Fn(&str) -> bool) -> bool {
        let replaced_at = |(start, _)| {
            format!(
                "{}{after}{}",
                &self.text[..start],
                &self.text[start + before.len()..]
            )
        };
        let Some(text) = self
            .text
            .match_indices(before)
            .map(replaced_at)
            .find(|text| is_right(text))
        else {
            return false;
        };
        self.text = text;
        true
    }
}

fn variable_in(text: &str, name: &str) -> Option<String> {
    let text = text.trim_start_matches('\u{feff}');
    let variables = Variables::of_environment(|_| None)
        .with_file(Path::new(""), text, Precedence::File)
        .ok()?;
    variables.get(name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn file(text: &str) -> TextFile {
        TextFile {
            path: PathBuf::new(),
            as_read: Some(text.to_owned()),
            text: text.to_owned(),
        }
    }

    fn change(before: &str, after: &str) -> SettingChange {
        SettingChange {
            place: "/b/url".to_owned(),
            before: before.to_owned(),
            after: after.to_owned(),
        }
    }

    #[test]
    fn only_the_value_at_its_place_changes() {
        let mut file = file(
            "\u{feff}# was http://x\r\na: {url: 'http://x'}\r\nb:\r\n  url: \"http://x\" # mine\r\n",
        );
        file.change_setting(&change("http://x", "http://guard"))
            .unwrap();
        assert_eq!(
            file.text,
            "\u{feff}# was http://x\r\na: {url: 'http://x'}\r\nb:\r\n  url: \"http://guard\" # mine\r\n"
        );
    }

    #[test]
    fn a_value_that_an_anchor_shares_is_refused() {
        let mut file = file("a: {url: &same http://x}\nb: {url: *same}\n");
        assert!(
            file.change_setting(&change("http://x", "http://guard"))
                .is_err()
        );
        assert!(!file.is_changed());
    }

    #[test]
    fn a_variable_that_only_refers_to_its_value_is_not_replaced() {
        let mut file = file("RELAY=http://x\nURL=${RELAY}\nOTHER=${RELAY}\n");
        assert!(!file.replace_variable("URL", "http://x", "http://guard"));
    }

    #[test]
    fn a_variable_is_removed_from_among_later_lines() {
        let mut file = file("A=1");
        let added = file.append_variable("URL", "http://guard");
        file.text += "B=2\n";
        file.remove_variable("URL", &added);
        assert_eq!(file.text, "A=1\nB=2\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(128))]

        #[test]
        fn an_appended_variable_counts_and_leaves_no_trace(text in "(A=1|URL=old|# note|export B='x y'|\n|\r\n){0,6}") {
            let mut file = file(&text);
            let added = file.append_variable("URL", "http://guard");
            prop_assert_eq!(file.variable("URL"), Some("http://guard".to_owned()));
            file.remove_variable("URL", &added);
            prop_assert!(!file.is_changed());
        }
    }
}
