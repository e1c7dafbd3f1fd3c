//! Reports. The console follows a run's events as they come, and every other is a view of a [`Run`],
//! which is one or more run logs.
//!
//! This crate is a part of the `ite` command, and its API may change with any release.

mod chart;
mod console;
pub mod html;
pub mod json;
pub mod junit;
mod path;
mod picture;
mod run;
mod states;
mod steps;
pub mod xml;

use std::fmt;
use std::time::Duration;

pub use console::{Console, Counts, line};
pub use picture::Picture;
pub use run::{Entry, Run};
pub use states::model_svg;
pub use steps::{Step, Steps};

/// `1.5 ms`, `2.25 s`
pub fn seconds(duration: Duration) -> String {
    match duration.as_secs_f64() {
        seconds if seconds < 1.0 => format!("{:.1} ms", seconds * 1000.0),
        seconds => format!("{seconds:.2} s"),
    }
}

/// Text within XML or HTML, or within one of their attributes.
struct Escaped<T>(T);

impl<T: AsRef<str>> fmt::Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Ok(escaped) = askama::filters::escape(
            ite_core::diagnostic::printable(self.0.as_ref()),
            askama::filters::Html,
        );
        escaped.fmt(f)
    }
}
