//! A check's PromQL, with its three variables. Strings and comments are left as they are.

use super::Period;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Variable {
    Canary,
    Stable,
    Interval,
}

enum Part<'a> {
    Text(&'a str),
    Variable(Variable),
}

pub struct Query<'a>(Vec<Part<'a>>);

/// What the variables stand for.
#[derive(Default)]
#[non_exhaustive]
pub struct Values {
    /// See [`matchers`].
    pub canary: String,
    pub stable: String,
    pub interval: Period,
}

impl<'a> Query<'a> {
    /// The error says what to change.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let (mut parts, mut rest) = (Vec::new(), text);
        while let Some(start) = rest.find(['$', '#', '"', '\'', '`']) {
            let (before, token) = rest.split_at(start);
            let (token, after) = token.split_at(length_of(token)?);
            let part = match token {
                "$canary" => Part::Variable(Variable::Canary),
                "$stable" => Part::Variable(Variable::Stable),
                "$interval" => Part::Variable(Variable::Interval),
                _ if token.starts_with('$') => {
                    return Err(format!("{token:?} is not one of $canary, $stable and $interval"));
                }
                _ => Part::Text(token),
            };
            parts.extend([Part::Text(before), part]);
            rest = after;
        }
        parts.push(Part::Text(rest));
        let query = Self(parts);
        query.uses(Variable::Canary).then_some(query).ok_or_else(|| {
            "must select the new pods with $canary, outside quotes, as in errors_total{$canary}"
                .into()
        })
    }

    pub fn uses(&self, variable: Variable) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Variable(used) if *used == variable))
    }

    pub fn fill_in(&self, values: &Values) -> String {
        let interval = format!("{}s", values.interval.seconds());
        let parts = self.0.iter().map(|part| match part {
            Part::Text(text) => *text,
            Part::Variable(Variable::Canary) => &values.canary,
            Part::Variable(Variable::Stable) => &values.stable,
            Part::Variable(Variable::Interval) => &interval,
        });
        parts.collect()
    }
}

/// The length of the variable, comment or string that `text` begins with.
fn length_of(text: &str) -> Result<usize, String> {
    let mut chars = text.char_indices();
    let end = match chars.next().map(|(_, first)| first) {
        Some('$') => chars.find(|&(_, c)| !c.is_alphanumeric() && c != '_'),
        Some('#') | None => chars.find(|&(_, c)| c == '\n'),
        Some(quote) => loop {
            match chars.next() {
                Some((at, c)) if c == quote => return Ok(at + 1),
                Some((_, '\\')) if quote != '`' => _ = chars.next(),
                Some(_) => {}
                None => return Err(format!("has a {quote} that is never closed")),
            }
        },
    };
    Ok(end.map_or(text.len(), |(at, _)| at))
}

/// The label matchers that select exactly these pods. Each argument begins with the label's name.
pub fn matchers<'a>(
    (namespace_label, namespace): (&str, &str),
    (pod_label, pods): (&str, impl IntoIterator<Item = &'a str>),
) -> String {
    let pattern = Vec::from_iter(pods.into_iter().map(as_a_pattern)).join("|");
    // A JSON string is a PromQL string too.
    let [namespace, pattern] = [namespace, &pattern].map(serde_json::Value::from);
    format!("{namespace_label}={namespace},{pod_label}=~{pattern}")
}

fn as_a_pattern(name: &str) -> String {
    let escaped = |c: char| (c.is_ascii_punctuation() && !"-_".contains(c)).then_some('\\');
    name.chars().flat_map(|c| escaped(c).into_iter().chain([c])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(text: &str) -> Result<String, String> {
        let values =
            Values { canary: "C".into(), stable: "S".into(), interval: Period::from_seconds(90) };
        Ok(Query::parse(text)?.fill_in(&values))
    }

    #[test]
    fn variables_are_replaced_outside_strings_and_comments() {
        let query = r#"a{$canary,b="$stable\"$x"}[$interval] / b{$stable,c=`\`,d='$1'} # it's $5"#;
        let expected = r#"a{C,b="$stable\"$x"}[90s] / b{S,c=`\`,d='$1'} # it's $5"#;
        assert_eq!(filled(query).unwrap(), expected);
        assert_eq!(filled("# $x é\nup{$canary}").unwrap(), "# $x é\nup{C}");
    }

    #[test]
    fn a_query_that_cannot_be_meant_is_refused() {
        for (query, words) in [
            ("up", "with $canary"),
            (r#"up{pod=~"$canary"}"#, "outside quotes"),
            ("up{$canary}[$__rate_interval]", "\"$__rate_interval\" is not one of"),
            ("up{$canaryé}", "is not one of"),
            ("up{${canary}}", "\"$\" is not one of"),
            (r#"up{$canary,a="b\"}"#, "never closed"),
        ] {
            assert!(filled(query).unwrap_err().contains(words), "{query}");
        }
    }

    #[test]
    fn names_stay_text() {
        let all = matchers(("ns", "a\"b"), ("pod", ["llm-2", "v1.5", "x|\"}"]));
        assert_eq!(all, r#"ns="a\"b",pod=~"llm-2|v1\\.5|x\\|\\\"\\}""#);
    }
}
