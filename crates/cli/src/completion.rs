//! Completion in a shell.
//!
//! For `kubectl tidegate <TAB>`, kubectl runs `kubectl_complete-tidegate`, which runs this. The
//! answer is a candidate on each line, and then a line that says whether files will do too.

use std::{
    io::{self, Write},
    time::Duration,
};

use anyhow::Result;
use clap::{Arg, Command, FromArgMatches};
use k8s_openapi::api::core::v1::Namespace;
use kube::api::ApiResource;
use tidegate_api::{json::text, kinds};

use crate::{
    cluster::{Cluster, Connection, builtin},
    flags::within,
    workload::{is_name, kind_called},
};

const FILES: &str = ":0";
const NO_FILES: &str = ":4";
const LIST_TIMEOUT: Duration = Duration::from_secs(3);

/// A script for the command `kubectl-tidegate` itself.
pub fn print_script(mut command: Command, shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    // The generator spells a hyphen in two ways, and its bash script then completes no flag.
    let placeholder = "kubectl_tidegate";
    clap_complete::generate(shell, &mut command, placeholder, &mut script);
    let script = String::from_utf8(script)?.replace(placeholder, "kubectl-tidegate");
    Ok(io::stdout().write_all(script.as_bytes())?)
}

/// The last of the `words` is the one being typed.
pub async fn complete(root: Command, words: &[String]) -> Result<()> {
    // Building it gives each command the global flags.
    let mut built = root.clone();
    built.build();
    let (typed, earlier) = words.split_last().map_or(("", &[][..]), |(last, rest)| (last, rest));
    let command = earlier
        .iter()
        .fold(&built, |command, word| command.find_subcommand(word).unwrap_or(command));
    let previous = earlier.last().map_or("", String::as_str);
    let awaits_value = |arg: &&Arg| {
        let is_named = previous.strip_prefix("--").is_some_and(|long| arg.get_long() == Some(long))
            || arg.get_short().is_some_and(|short| previous == format!("-{short}"));
        is_named && arg.get_action().takes_values() && !arg.is_require_equals_set()
    };
    let names = async |resource| names(&root, earlier, resource).await;

    let mut found = Vec::new();
    if let Some(flag) = command.get_arguments().find(awaits_value) {
        found.extend(flag.get_possible_values().iter().map(|value| value.get_name().to_owned()));
        if flag.get_id() == "namespace" {
            found = names(builtin::<Namespace>()).await;
        } else if found.is_empty() {
            return Ok(writeln!(io::stdout(), "{FILES}")?);
        }
    } else if typed.starts_with('-') {
        found.extend(
            command.get_arguments().filter_map(|arg| Some(format!("--{}", arg.get_long()?))),
        );
    } else if command.has_subcommands() {
        let shown = command.get_subcommands().filter(|below| !below.is_hide_set());
        found.extend(shown.map(|below| below.get_name().to_owned()));
    } else if command.get_positionals().any(|arg| arg.get_id() == "words") {
        match (typed.split_once('/'), kind_called(previous)) {
            (Some((word, _)), _) if let Some(kind) = kind_called(word) => {
                found.extend(
                    names(kind.resource()).await.iter().map(|name| format!("{word}/{name}")),
                );
            }
            (None, Some(kind)) => found = names(kind.resource()).await,
            _ => {
                for kind in kinds::ALL {
                    let own = names(kind.resource()).await.into_iter();
                    found.extend(own.map(|name| format!("{}/{name}", kind.short_name)));
                }
            }
        }
    }
    found.retain(|candidate| candidate.starts_with(typed));
    found.push(NO_FILES.into());
    Ok(writeln!(io::stdout(), "{}", found.join("\n"))?)
}

/// In the cluster that the flags so far point to. A shell has no place for an error.
async fn names(root: &Command, words: &[String], resource: ApiResource) -> Vec<String> {
    let list = async {
        let line = words.iter().map(String::as_str);
        let lenient = root.clone().no_binary_name(true).ignore_errors(true);
        let connection = Connection::from_arg_matches(&lenient.try_get_matches_from(line)?)?;
        let cluster = Cluster::connect(&connection).await?;
        let is_namespaced = resource != builtin::<Namespace>();
        let scope = if is_namespaced { cluster } else { cluster.everywhere() };
        scope.list(&resource, Default::default()).await
    };
    let objects = within(LIST_TIMEOUT, list).await.and_then(Result::ok).unwrap_or_default();
    let names = objects.iter().map(|object| text(&object["metadata"]["name"]));
    names.filter(|name| is_name(name)).map(String::from).collect()
}
