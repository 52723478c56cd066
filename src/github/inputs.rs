//! The Action's inputs. Each is a flag of a subcommand, and is turned back into that flag.

use std::collections::BTreeMap;
use std::ffi::OsString;

use clap::{Arg, ArgAction, Command};

use crate::problem::Problem;
use crate::settings::nearest;

/// The inputs that are not empty, by name.
pub struct Inputs(BTreeMap<String, String>);

/// The subcommands that make a report.
fn commands(cli: &Command) -> impl Iterator<Item = &Command> {
    cli.get_subcommands().filter(|command| flag(command, "json").is_some())
}

fn flag<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|flag| flag.get_long() == Some(name))
}

/// The name and the description of every input, in the order of `--help`.
pub fn descriptions(cli: &Command) -> Vec<(String, String)> {
    let names: Vec<&str> = commands(cli).map(Command::get_name).collect();
    let mut inputs = Vec::new();
    for flag in commands(cli).flat_map(Command::get_arguments) {
        match flag.get_long() {
            Some(name) if inputs.iter().all(|(known, _)| known != name) => {
                inputs.push((name.to_owned(), describe(flag)))
            }
            _ => {}
        }
    }
    inputs.push(("command".to_owned(), format!("What to do. One of: {} [default: check]", names.join(", "))));
    inputs.push((
        "arguments".to_owned(),
        "What the command works on, such as the reports to merge. One per line".to_owned(),
    ));
    inputs
}

fn describe(flag: &Arg) -> String {
    let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
    let (help, said) = help.split_once(" [default: ").unwrap_or((&help, ""));
    let choices: Vec<String> = flag.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
    let form = match flag.get_action() {
        ArgAction::Append => ". One per line".to_owned(),
        _ if choices.len() > 1 => format!(". One of: {}", choices.join(", ")),
        _ => String::new(),
    };
    let default = match (flag.get_long(), flag.get_default_values()) {
        (Some("base"), _) => "from the event".into(),
        (Some("cache-dir"), _) => "wouldfail/cache in the runner's temp folder".into(),
        (_, [value, ..]) => value.to_string_lossy(),
        _ => said.trim_end_matches(']').into(),
    };
    if default.is_empty() { format!("{help}{form}") } else { format!("{help}{form} [default: {default}]") }
}

impl Inputs {
    pub fn from_environment() -> Self {
        let inputs = std::env::vars_os().filter_map(|(name, _)| {
            let name = name.into_string().ok()?;
            Some((name.strip_prefix("INPUT_")?.to_lowercase(), super::variable(&name)?))
        });
        Self(inputs.collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The command line that says the same, from the subcommand on.
    pub fn arguments(&self, cli: &Command) -> Result<Vec<OsString>, Problem> {
        let name = self.get("command").unwrap_or("check");
        let command = commands(cli).find(|command| command.get_name() == name).ok_or_else(|| {
            let near = nearest(name, commands(cli).map(Command::get_name));
            Problem::new(format!("The Action has no command `{name}`."), format!("Did you mean `{near}`?"))
        })?;
        let misplaced = |input: &str| {
            Problem::new(format!("The input `{input}` does not apply to `{name}`."), "Remove it from this step.")
        };
        let mut arguments = vec![name.to_owned()];
        for (input, value) in &self.0 {
            match flag(command, input).map(Arg::get_action) {
                Some(ArgAction::Append) => arguments.extend(lines(value).map(|line| format!("--{input}={line}"))),
                Some(_) => arguments.push(format!("--{input}={value}")),
                None if commands(cli).any(|other| flag(other, input).is_some()) => return Err(misplaced(input)),
                None => {}
            }
        }
        match self.get("arguments") {
            Some(_) if command.get_positionals().next().is_none() => return Err(misplaced("arguments")),
            Some(values) => arguments.extend(["--"].into_iter().chain(lines(values)).map(str::to_owned)),
            None => {}
        }
        Ok(arguments.into_iter().map(OsString::from).collect())
    }

    /// A sentence for each input that the Action does not have. It is no error, since a workflow may set
    /// INPUT_* variables for its own use.
    pub fn unknown(&self, cli: &Command) -> Vec<String> {
        let known = descriptions(cli);
        let names = || known.iter().map(|(name, _)| name.as_str());
        let unknown = self.0.keys().filter(|input| names().all(|name| name != *input));
        unknown
            .map(|input| format!("There is no input `{input}`. Did you mean `{}`?", nearest(input, names())))
            .collect()
    }
}

fn lines(value: &str) -> impl Iterator<Item = &str> {
    value.lines().map(str::trim).filter(|line| !line.is_empty())
}
