//! Kubernetes' rules for names and labels.

pub const MAX_LABEL_LENGTH: usize = 63;

/// At most 63 characters that `inside` allows, with a letter or digit at either end.
fn is_word(text: &str, inside: impl Fn(char) -> bool) -> bool {
    let edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= MAX_LABEL_LENGTH
        && text.starts_with(edge)
        && text.ends_with(edge)
        && text.chars().all(inside)
}

pub fn is_dns_label(text: &str) -> bool {
    is_word(text, |c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || is_word(text, |c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
}

pub fn is_label_key(text: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && is_label_value(name);
    match text.split_once('/') {
        Some((prefix, name)) => {
            prefix.len() <= 253 && prefix.split('.').all(is_dns_label) && is_name(name)
        }
        None => is_name(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn label_keys_have_an_optional_domain() {
        assert!(["app", "A_b.c", "topology.kubernetes.io/zone"].into_iter().all(is_label_key));
        assert!(!["", "a/", "/a", "a/b/c", "A.io/b", "a,b", "a b"].into_iter().any(is_label_key));
    }

    #[test]
    fn dns_labels_are_short_and_lower_case() {
        assert!(["a", "zone-1", &"a".repeat(63)].into_iter().all(is_dns_label));
        assert!(!["", "-a", "a-", "A", "a.b", &"a".repeat(64)].into_iter().any(is_dns_label));
    }
}
