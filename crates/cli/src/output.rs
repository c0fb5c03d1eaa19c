//! Text for people, or JSON for scripts.

use std::{
    fmt::{self, Display},
    io::Write,
};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde::Serialize;

pub const STRONG: Style = Style::new().bold();
pub const OLD: Style = AnsiColor::Blue.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const PENDING: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    /// Styles reach only a terminal.
    pub fn print(self, report: &(impl Display + Serialize)) -> Result<()> {
        let mut out = anstream::stdout().lock();
        match self {
            Self::Text => write!(out, "{report}")?,
            Self::Json => writeln!(out, "{}", serde_json::to_string(report)?)?,
        }
        Ok(out.flush()?)
    }
}

#[derive(Serialize)]
pub struct List<T> {
    pub items: Vec<T>,
}

impl<T: Display> Display for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.items.iter().try_for_each(|item| item.fmt(f))
    }
}

/// Text from a manifest or a cluster, which must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", printable(&text.to_string()))
}

pub fn plural(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
