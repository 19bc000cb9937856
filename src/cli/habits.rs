//! The user's git settings for colour, advice and the pager.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use anstream::{AutoStream, ColorChoice, stream::RawStream};
use bstr::ByteSlice;

use crate::{git::Config, os::fs};

pub struct Habits {
    color: ColorChoice,
    pub advises: bool,
    pub pages: bool,
}

impl Habits {
    pub fn of(config: &Config) -> Self {
        let key = if config.string("color.wt").is_some() { "color.wt" } else { "color.ui" };
        let color = match config.string(key).unwrap_or_default().to_ascii_lowercase().as_str() {
            "always" => ColorChoice::Always,
            "never" => ColorChoice::Never,
            _ if config.flag(key, true).unwrap_or(true) => ColorChoice::Auto,
            _ => ColorChoice::Never,
        };
        let is_advice_off = std::env::var("GIT_ADVICE").is_ok_and(|it| ["0", "false", "no", "off"].contains(&&*it));
        Self {
            color,
            advises: !is_advice_off && config.flag("advice.wt", true).unwrap_or(true),
            pages: config.flag("pager.wt", true).unwrap_or(true),
        }
    }

    pub fn colors(&self, stream: &impl RawStream) -> bool {
        (if self.color == ColorChoice::Auto { AutoStream::choice(stream) } else { self.color }) != ColorChoice::Never
    }
}

/// Shows `text` in git's pager, and says whether that could be started.
pub fn page(text: &[u8]) -> bool {
    let Ok(pager) = Command::new("git").args(["var", "GIT_PAGER"]).output() else { return false };
    if !pager.status.success() {
        return false;
    }
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(fs::name(pager.stdout.trim())).stdin(Stdio::piped());
    shell.envs([("LESS", "FRX"), ("LV", "-c")].into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
    let Ok(mut pager) = shell.spawn() else { return false };
    // The user may quit before the end.
    let _ = pager.stdin.take().map(|mut input| input.write_all(text));
    const NOT_FOUND: i32 = 127;
    pager.wait().is_ok_and(|status| status.code() != Some(NOT_FOUND))
}
