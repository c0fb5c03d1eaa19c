//! Lines that stay, with a live picture below them. In a pipe, a plain line for each change.

use std::io::{self, IsTerminal, Write};

use tidegate_e2e::{Entry, Note};

use crate::picture::{Ink, Picture, wrap};

const ERASE_BELOW: &str = "\r\x1b[J";
const UP: &str = "\x1b[A";
/// A wrapped line would upset the count of lines to erase.
const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Output {
    Terminal,
    Plain,
}

pub struct Screen {
    output: Output,
    picture: Picture,
    entries_shown: usize,
    /// The height of the picture now on the terminal.
    drawn: usize,
    /// The tally that the present step has led to, until that is printed.
    outcome: Option<String>,
}

impl Screen {
    pub fn new() -> Self {
        let plain = !io::stdout().is_terminal()
            || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        let output = if plain { Output::Plain } else { Output::Terminal };
        Self { output, picture: Picture::default(), entries_shown: 0, drawn: 0, outcome: None }
    }

    /// Prints a line that stays, in place of the picture.
    pub fn say(&mut self, line: &str) -> io::Result<()> {
        let erase = self.erase();
        writeln!(io::stdout(), "{erase}{line}")
    }

    pub fn open(&mut self, title: &str, example: &str) -> io::Result<()> {
        (self.picture, self.entries_shown) = Default::default();
        self.say("")?;
        self.say_in(Ink::Bold, title)?;
        self.say_in(Ink::Faint, &format!("    examples/{example}.yaml"))
    }

    pub fn update(&mut self, entries: &[Entry]) -> io::Result<()> {
        for entry in &entries[self.entries_shown..] {
            self.show(&entry.note)?;
        }
        self.entries_shown = entries.len();
        self.draw()
    }

    pub fn close(&mut self) -> io::Result<()> {
        self.conclude_step()?;
        let lowest = self.picture.lowest().unwrap_or_default();
        self.say_in(Ink::Green, &format!("  Passed; {lowest}"))
    }

    fn show(&mut self, note: &Note) -> io::Result<()> {
        let before = self.picture.tally();
        self.picture.absorb(note);
        let tally = self.picture.tally();
        match (note, self.output) {
            (Note::Step(step), _) => {
                self.conclude_step()?;
                self.say(&format!("  > {step}"))?;
            }
            (Note::Refused(message), _) => {
                let reason = message.split_once("denied the request: ").map_or(&**message, |s| s.1);
                self.aside(Ink::Yellow, reason)?;
            }
            (Note::Pods(..), Output::Terminal) if tally != before => self.outcome = Some(tally),
            (Note::Pods(..), Output::Plain) if tally != before => self.aside(Ink::Faint, &tally)?,
            (Note::Verdict(rollout), Output::Plain) => self.say(&format!("    {rollout}"))?,
            _ => {}
        }
        Ok(())
    }

    /// Leaves a record of where the step ended, since the picture moves on.
    fn conclude_step(&mut self) -> io::Result<()> {
        let Some(tally) = self.outcome.take() else { return Ok(()) };
        self.aside(Ink::Faint, &format!("{tally}. {}", self.picture.verdict()))
    }

    fn aside(&mut self, ink: Ink, text: &str) -> io::Result<()> {
        wrap(text).iter().try_for_each(|line| self.say_in(ink, &format!("    {line}")))
    }

    fn say_in(&mut self, ink: Ink, line: &str) -> io::Result<()> {
        match self.output {
            Output::Terminal => self.say(&ink.paint(line)),
            Output::Plain => self.say(line),
        }
    }

    fn draw(&mut self) -> io::Result<()> {
        if self.output == Output::Plain {
            return Ok(());
        }
        let lines = self.picture.lines();
        let body: String = lines.iter().map(|line| format!("    {line}\n")).collect();
        // One write, so that it does not flicker.
        let frame = format!("{}{NO_WRAP}{body}{WRAP}", self.erase());
        self.drawn = lines.len();
        io::stdout().write_all(frame.as_bytes())?;
        io::stdout().flush()
    }

    fn erase(&mut self) -> String {
        match std::mem::take(&mut self.drawn) {
            0 => String::new(),
            height => UP.repeat(height) + ERASE_BELOW,
        }
    }
}

pub fn is_closed(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
}
