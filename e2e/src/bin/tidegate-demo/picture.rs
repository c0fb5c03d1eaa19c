//! What a case looks like at one moment.

use tidegate_e2e::{Census, Note, PodState, Rollout, Template, Unit, Verdict};

const WIDTH: usize = 74;

#[derive(Debug, Clone, Copy)]
pub enum Ink {
    Bold = 1,
    Faint = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Blue = 94,
}

impl Ink {
    pub fn paint(self, text: &str) -> String {
        format!("\x1b[{}m{text}\x1b[0m", self as u8)
    }
}

#[derive(Default)]
pub struct Picture {
    census: Census,
    rollout: Option<Rollout>,
    /// The template that the case began with.
    old: Option<Template>,
    /// The fewest units serving under each floor, in order of appearance. A preemption's is 0.
    lowest: Vec<(usize, usize)>,
}

impl Picture {
    pub fn absorb(&mut self, note: &Note) {
        match note {
            Note::Pods(census, bounds) => {
                self.census = census.clone();
                self.old = self.old.take().or(census.units.first().map(|u| u.template.clone()));
                if let Some(bounds) = bounds {
                    self.note_capacity(bounds.floor, census.serving());
                }
            }
            Note::Verdict(rollout) => self.rollout = Some(rollout.clone()),
            Note::Step(_) | Note::Refused(_) | Note::Breach(_) => {}
        }
    }

    /// A row for each unit, then the capacity and the operator's verdict. In colour.
    pub fn lines(&self) -> Vec<String> {
        let mut units: Vec<_> = self.census.units.iter().collect();
        // A group keeps its row. Pods with random names are easier to follow old before new.
        units.sort_by_key(|unit| (&unit.subset, !unit.is_group() && !self.is_old(unit)));
        let width = units.iter().map(|unit| label(unit).len()).max().unwrap_or_default();

        let mut lines = vec![String::new()];
        lines.extend(units.iter().map(|unit| self.row(unit, width)));
        lines.extend([String::new(), Ink::Bold.paint(&self.tally())]);
        lines.extend(self.lowest().map(|lowest| Ink::Bold.paint(&lowest)));
        if let Some(rollout) = &self.rollout {
            let ink = match rollout.verdict {
                Verdict::Done | Verdict::Progressing => Ink::Faint,
                Verdict::Waiting | Verdict::Held => Ink::Yellow,
                Verdict::Blocked => Ink::Red,
            };
            lines.extend(wrap(&rollout.to_string()).iter().map(|line| ink.paint(line)));
        }
        lines
    }

    /// The units in one plain line.
    pub fn tally(&self) -> String {
        let (old, new): (Vec<_>, Vec<_>) = self.census.live().partition(|unit| self.is_old(unit));
        format!("{} old + {} new, {} serving", old.len(), new.len(), self.census.serving())
    }

    /// The verdict, with its message only if there is something to explain.
    pub fn verdict(&self) -> String {
        match &self.rollout {
            Some(Rollout { verdict: Verdict::Done, .. }) => "Done.".to_owned(),
            Some(rollout) => rollout.to_string(),
            None => String::new(),
        }
    }

    pub fn lowest(&self) -> Option<String> {
        let describe = |&(floor, lowest): &(usize, usize)| match floor {
            0 => format!("{lowest} during our preemption"),
            _ => format!("{lowest} of {floor}"),
        };
        let all: Vec<_> = self.lowest.iter().map(describe).collect();
        (!all.is_empty()).then(|| format!("lowest capacity seen: {}", all.join(", ")))
    }

    fn note_capacity(&mut self, floor: usize, serving: usize) {
        match self.lowest.iter_mut().find(|(known, _)| *known == floor) {
            Some((_, lowest)) => *lowest = serving.min(*lowest),
            None => self.lowest.push((floor, serving)),
        }
    }

    fn row(&self, unit: &Unit, width: usize) -> String {
        let (age, ink) = if self.is_old(unit) { ("old", Ink::Blue) } else { ("new", Ink::Green) };
        let block = |index: usize| match unit.members.get(index).map(|member| &member.state) {
            Some(PodState::Ready) => "██ ",
            Some(PodState::Unready(_)) => "░░ ",
            Some(PodState::Terminating | PodState::Ended) => "╌╌ ",
            None => "   ",
        };
        let blocks: String = (0..unit.size).map(block).collect();
        let state = match unit.state() {
            "serving" => "serving".to_owned(),
            passing @ ("starting" | "stopping") => Ink::Faint.paint(passing),
            trouble => Ink::Red.paint(trouble),
        };
        let release = ink.paint(&format!("{blocks} {age} {:8}", unit.template.tag));
        format!("{:width$}  {release} {state}", label(unit))
    }

    fn is_old(&self, unit: &Unit) -> bool {
        self.old.as_ref() == Some(&unit.template)
    }
}

fn label(unit: &Unit) -> &str {
    unit.subset.as_ref().unwrap_or(&unit.name)
}

pub fn wrap(text: &str) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + 1 + word.len() <= WIDTH => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
