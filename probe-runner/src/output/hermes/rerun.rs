//! `hermes rerun` shows a line for each job as its fate is known, and then a conclusion.

use engine::workflows::hermes::rerun::{Conclusion, JobLine};
use model::reason::Reason;
use model::text::escape::plain;
use model::text::human;

use crate::output::palette::Palette;

pub fn job_line(line: &JobLine, palette: Palette) -> String {
    let action = format!("{:<9}", <&str>::from(line.action));
    let action = match line.status() {
        Some(status) => palette.status(status, action),
        None => palette.dim(action),
    };
    let cause = match line.reason {
        None | Some(Reason::Ok) => String::new(),
        Some(reason) => format!("{reason}: "),
    };
    let job = plain(line.job);
    let summary = plain(&line.summary);
    format!("{action} {job}: {cause}{summary}\n")
}

pub fn conclusion(conclusion: Conclusion, batch_size: usize) -> String {
    match conclusion {
        Conclusion::NothingToRerun => "There is nothing to re-run.".to_owned(),
        Conclusion::NotConfirmed { planned } => {
            let jobs = human::plural(planned, "job");
            format!("Nothing was changed. Add --yes to re-run {jobs}, {batch_size} at a time.")
        }
        Conclusion::LeftDue { planned, due } => {
            format!(
                "{due} of {} are due. Triage shows how they end, and running this again takes the rest.",
                human::plural(planned, "job")
            )
        }
        Conclusion::Ran { planned, completed } => {
            format!(
                "{completed} of {} completed.",
                human::plural(planned, "job")
            )
        }
    }
}
