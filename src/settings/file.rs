//! wouldfail.toml. Its keys are turned into flags, so that they have no definition of their own.

use std::ffi::OsString;

use clap::{Arg, ArgAction};
use serde::de::{self, Deserialize, IntoDeserializer};
use toml::{Table, Value};

use super::{FILE_NAME, Settings, nearest};
use crate::problem::Problem;
use crate::rule::{Levels, Rule};

/// A pull request can edit the file, so a setting is a key only once it is listed here.
pub const KEYS: [&str; 15] = [
    "coverage",
    "min-coverage",
    "include",
    "exclude",
    "test-paths",
    "unit",
    "max-changes",
    "budget",
    "timeout",
    "jobs",
    "baseline",
    "exhaustive",
    "mutate",
    "mutation-report",
    "no-cache",
];

#[derive(Debug, Default)]
pub struct SettingsFile {
    /// Each key, with the flags that say the same.
    flags: Vec<(String, Vec<String>)>,
    pub levels: Levels,
}

impl SettingsFile {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let text = String::from_utf8_lossy(bytes);
        let table: Table = text.parse().map_err(|error: toml::de::Error| {
            Problem::new(format!("`{FILE_NAME}` is not valid TOML."), "Correct it, and save it as UTF-8.")
                .with_output(&error.to_string())
        })?;
        let definitions = Settings::definitions();
        let mut file = Self::default();
        for (key, value) in table {
            match definitions.iter().find(|definition| definition.get_long() == Some(&key)) {
                None if key == "rules" => file.levels = levels(value)?,
                None => {
                    let near = nearest(&key, definitions.iter().filter_map(Arg::get_long).chain(["rules"]));
                    return Err(refusal(format!("has the unknown key `{key}`"), format!("Did you mean `{near}`?")));
                }
                Some(_) if !KEYS.contains(&key.as_str()) => {
                    let fix = format!("Pass it as `--{key}`, or as the Action's `{key}` input.");
                    return Err(refusal(format!("may not set `{key}`, because a pull request can edit the file"), fix));
                }
                Some(definition) => {
                    let flags = flags(definition, &key, value).map_err(|why| {
                        refusal(format!("has a bad value for `{key}`: {why}"), "Correct the value.".to_owned())
                    })?;
                    file.flags.push((key, flags));
                }
            }
        }
        Ok(file)
    }

    /// `arguments`, which start at the subcommand, with the keys that they do not set themselves.
    pub fn fill_in(&self, arguments: &[OsString]) -> Vec<OsString> {
        let flags = arguments.iter().take_while(|word| *word != "--").map(|word| word.to_string_lossy());
        let given: Vec<String> =
            flags.filter_map(|word| Some(word.strip_prefix("--")?.split('=').next()?.to_owned())).collect();
        let added = self.flags.iter().filter(|(key, _)| !given.contains(key)).flat_map(|(_, flags)| flags);
        let (subcommand, rest) = arguments.split_at(arguments.len().min(1));
        subcommand.iter().cloned().chain(added.map(OsString::from)).chain(rest.iter().cloned()).collect()
    }
}

fn flags(definition: &Arg, key: &str, value: Value) -> Result<Vec<String>, String> {
    let values = match value {
        Value::Array(values) if matches!(definition.get_action(), ArgAction::Append) => values,
        value => vec![value],
    };
    let flags = values.into_iter().map(|value| match value {
        Value::String(text) => Ok(format!("--{key}={text}")),
        Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => Ok(format!("--{key}={value}")),
        other => Err(format!("expected a single value, and found this {}", other.type_str())),
    });
    let flags = flags.collect::<Result<Vec<_>, _>>()?;
    Settings::from_flags(&flags).map_err(|error| super::cause_of(&error))?;
    Ok(flags)
}

fn levels(table: Value) -> Result<Levels, Problem> {
    let fix = || "Under `[rules]`, give each rule one of \"error\", \"warning\", \"note\" and \"off\".".to_owned();
    let Value::Table(table) = table else { return Err(refusal("has a `rules` that is not a table".to_owned(), fix())) };
    let level = |(name, level): (String, Value)| {
        let rule = Value::from(name.as_str()).try_into().map_err(|_| {
            let fix = match KEYS.contains(&name.as_str()) {
                true => "Move this setting above `[rules]`.".to_owned(),
                false => format!("Did you mean `{}`?", nearest(&name, rule_names().iter().copied())),
            };
            refusal(format!("has the unknown rule `{name}`"), fix)
        })?;
        Ok((rule, level.try_into().map_err(|_| refusal(format!("has a bad level for `{name}`"), fix()))?))
    };
    table.into_iter().map(level).collect()
}

fn refusal(what: String, fix: String) -> Problem {
    Problem::new(format!("`{FILE_NAME}` {what}."), fix)
}

/// The name of every rule, as serde lists them when it meets an unknown one.
pub fn rule_names() -> &'static [&'static str] {
    Rule::deserialize("".into_deserializer()).err().map_or(&[], |Known(names)| names)
}

/// A serde error that keeps the variant names which were expected.
#[derive(Debug)]
struct Known(&'static [&'static str]);

impl de::Error for Known {
    fn custom<T>(_: T) -> Self {
        Self(&[])
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self(expected)
    }
}

impl std::fmt::Display for Known {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "expected one of {}", self.0.join(", "))
    }
}

impl std::error::Error for Known {}
