//! The timeline of one scenario. A failure prints it, and the demo draws it as it grows.

use std::fmt;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::{Bounds, Census, Rollout};

#[derive(Debug, Clone)]
pub enum Note {
    /// What the scenario does or expects next.
    Step(String),
    /// The pods, or their bounds, changed.
    Pods(Census, Option<Bounds>),
    Verdict(Rollout),
    /// Admission refused an edit, as the scenario expected.
    Refused(String),
    /// A bound was broken, or could not be checked. This fails the scenario.
    Breach(String),
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub at: Duration,
    pub note: Note,
}

#[derive(Clone)]
pub struct Journal {
    opened: Instant,
    entries: watch::Sender<Vec<Entry>>,
}

impl Journal {
    #[expect(clippy::new_without_default, reason = "it starts a clock")]
    pub fn new() -> Self {
        Self { opened: Instant::now(), entries: watch::Sender::default() }
    }

    pub fn record(&self, note: Note) {
        self.entries.send_modify(|all| all.push(Entry { at: self.opened.elapsed(), note }));
    }

    pub fn is_empty(&self) -> bool {
        self.entries.borrow().is_empty()
    }

    pub fn follow(&self) -> watch::Receiver<Vec<Entry>> {
        self.entries.subscribe()
    }

    pub fn breach(&self) -> Option<String> {
        self.entries.borrow().iter().find_map(|entry| match &entry.note {
            Note::Breach(breach) => Some(breach.clone()),
            _ => None,
        })
    }

    /// Waits for the first breach.
    pub async fn breached(&self) -> String {
        let mut entries = self.follow();
        loop {
            if let Some(breach) = self.breach() {
                return breach;
            }
            // Never fails: `self` holds the sender.
            let _ = entries.changed().await;
        }
    }
}

impl fmt::Display for Journal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.entries.borrow().iter().try_for_each(|entry| writeln!(f, "{entry}"))
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:6.1}s ", self.at.as_secs_f32())?;
        match &self.note {
            Note::Step(step) => write!(f, "{step}"),
            Note::Pods(census, None) => write!(f, "  {census}"),
            Note::Pods(census, Some(bounds)) => write!(f, "  {census} ({bounds})"),
            Note::Verdict(rollout) => write!(f, "  {rollout}"),
            Note::Refused(message) => write!(f, "  {message}"),
            Note::Breach(breach) => write!(f, "BREACH: {breach}"),
        }
    }
}
