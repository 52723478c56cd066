//! Reads cargo's command line.

const CHOOSE_PACKAGES: [&str; 3] = ["-p", "--package", "--exclude"];
pub const EVERY_PACKAGE: [&str; 2] = ["--workspace", "--all"];

/// Cargo's own arguments, and those from `--` on.
pub struct Invocation {
    pub own: Vec<String>,
    pub rest: Vec<String>,
}

impl Invocation {
    pub fn verbs(&self) -> Vec<&str> {
        let is_value = |at: usize| at > 0 && matches!(&*self.own[at - 1], "--config" | "--color" | "-Z" | "-C");
        let words = self.own.iter().enumerate().filter(|(at, word)| !word.starts_with(['-', '+']) && !is_value(*at));
        words.map(|(_, word)| word.as_str()).collect()
    }

    pub fn has(&self, flag: &str) -> bool {
        self.own.iter().any(|word| word.split('=').next() == Some(flag))
    }

    pub fn values(&self, flags: &[&str]) -> Vec<String> {
        let value = |(at, word): (usize, &String)| match flags.iter().find_map(|flag| word.strip_prefix(flag))? {
            "" => self.own.get(at + 1).cloned(),
            joined if word.starts_with("--") => joined.strip_prefix('=').map(str::to_owned),
            joined => Some(joined.trim_start_matches('=').to_owned()),
        };
        self.own.iter().enumerate().filter_map(value).collect()
    }

    pub fn toolchain(&self) -> Option<&String> {
        self.own.first().filter(|it| it.starts_with('+'))
    }

    /// Those that have a say in which features are on.
    pub fn feature_flags(&self) -> Vec<String> {
        let switches = ["--all-features", "--no-default-features"].into_iter().filter(|it| self.has(it));
        let spellings: [&[&str]; 5] =
            [&["--features", "-F"], &["--target"], &["--manifest-path"], &["--config"], &["-Z"]];
        let with_values =
            spellings.into_iter().flat_map(|flags| self.values(flags).into_iter().map(|it| [flags[0].to_owned(), it]));
        switches.map(str::to_owned).chain(with_values.flatten()).collect()
    }

    /// Its own arguments, less those that choose packages.
    pub fn without_packages(&self) -> Vec<String> {
        let chooses = |at: usize, word: &str| {
            at > 0 && CHOOSE_PACKAGES.contains(&&*self.own[at - 1])
                || EVERY_PACKAGE.contains(&word)
                || CHOOSE_PACKAGES.iter().any(|flag| word.starts_with(flag))
        };
        self.own.iter().enumerate().filter(|(at, word)| !chooses(*at, word)).map(|(_, word)| word.clone()).collect()
    }

    /// Removes a flag, and gives its value.
    pub fn take(&mut self, flag: &str) -> Option<String> {
        let value = self.values(&[flag]).pop()?;
        let at = self.own.iter().position(|word| word.split('=').next() == Some(flag))?;
        let words = if self.own[at] == flag { 2 } else { 1 };
        self.own.drain(at..at + words);
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_read_in_each_of_their_spellings() {
        let own = shlex::split("+beta --color never test -p a -pb --package=c --target-dir out --profile x").unwrap();
        let mut invocation = Invocation { own, rest: Vec::new() };
        assert_eq!(invocation.verbs()[0], "test");
        assert_eq!(invocation.values(&["-p", "--package"]), ["a", "b", "c"]);
        assert_eq!(invocation.without_packages().join(" "), "+beta --color never test --target-dir out --profile x");
        assert_eq!(invocation.feature_flags(), [""; 0]);
        assert_eq!(invocation.take("--target-dir").unwrap(), "out");
        assert_eq!(invocation.own[7..], ["--package=c", "--profile", "x"]);
    }
}
