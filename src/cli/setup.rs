use std::{path::PathBuf, process::ExitCode};

use super::{
    console::Console,
    options::Previewing,
    respond::{Call, Start},
    shell::{BASH_COMPLETION, FISH_COMPLETION, ZSH_COMPLETION},
};
use crate::{
    base::{Reporter, Result, text},
    integration::{
        Files,
        install::{self, Places, SIGNATURE},
    },
    journal::{Effect, Outcome},
    os::fs,
};

/// Each page by its file name.
const PAGES: &[(&str, &str)] = include!("../../man/pages.rs");
const ZSH_FUNCTIONS: &str = "zsh/site-functions";

const EXAMPLES: &str = "Examples:
  Install for yourself, or below another directory:
      $ git wt setup
      $ git wt setup --prefix ~/opt";

/// Install the man pages and the completions for bash, zsh and fish
///
/// Afterwards `git wt --help` and `git help wt-acquire` work. The pages go to share/man beside the bin directory that
/// holds git-wt, or else to ~/.local/share/man, and the completions below $XDG_DATA_HOME, by default ~/.local/share.
/// It can be repeated, edits no rc file, and replaces no file of another program.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// Put everything below <dir>/share
    #[arg(long, value_name = "dir")]
    prefix: Option<PathBuf>,
    /// Remove the files instead
    #[arg(long)]
    uninstall: bool,
    #[command(flatten)]
    previewing: Previewing,
}

impl Start for Args {
    type Result = Files;

    fn start(self, call: &Call) -> ExitCode {
        let (places, files) = match Places::of(self.prefix.as_deref()).and_then(|it| Ok((self.apply(&it)?, it))) {
            Ok((Outcome::Done(files), places)) => (places, files),
            Ok((Outcome::Planned(preview), _)) => return call.preview(&preview),
            Err(error) => {
                return call.fail(&error, if error.is_io() { Effect::Unknown } else { Effect::Unchanged });
            }
        };
        let effect = if files.changed().next().is_none() { Effect::Unchanged } else { Effect::Changed };
        call.answer(files, effect, |files, console| self.show(files, &places, console))
    }
}

impl Args {
    fn apply(&self, places: &Places) -> Result<Outcome<Files>> {
        // For `git help wt-acquire`, git asks man for gitwt-acquire.
        let alias = |name: &str| {
            Some((format!("gitwt-{}", name.strip_prefix("git-wt-")?), format!(".\\\" {SIGNATURE}\n.so man1/{name}\n")))
        };
        let aliases: Vec<(String, String)> = PAGES.iter().filter_map(|(name, _)| alias(name)).collect();
        let pages = PAGES.iter().copied().chain(aliases.iter().map(|(name, page)| (&**name, &**page)));
        let mut wanted: Vec<_> = pages.map(|(name, page)| (places.pages.join(name), page)).collect();
        wanted.extend([
            (places.data.join("bash-completion/completions/git-wt"), BASH_COMPLETION),
            (places.data.join(ZSH_FUNCTIONS).join("_git-wt"), ZSH_COMPLETION),
            (places.data.join("fish/vendor_conf.d/git-wt.fish"), FISH_COMPLETION),
        ]);
        install::apply(&wanted, self.uninstall, &self.previewing.mode())
    }

    fn show(&self, files: &Files, places: &Places, console: &Console) {
        let verb = if self.uninstall { "Removed" } else { "Wrote" };
        let (pages, others): (Vec<_>, Vec<_>) = files.changed().partition(|it| fs::parent(&it.path) == places.pages);
        if !pages.is_empty() {
            console.note(&format!("{verb} the man pages in '{}'", places.pages.display()));
        } else if others.is_empty() {
            console.note(if self.uninstall { "Nothing is installed" } else { "Everything is up to date" });
        }
        others.iter().for_each(|file| console.note(&format!("{verb} '{}'", file.path.display())));
        if !self.uninstall {
            let functions = text::shell_words(&[places.data.join(ZSH_FUNCTIONS).to_string_lossy()]);
            console.hint(&format!("for zsh, add to ~/.zshrc before compinit: fpath+=({functions})"));
            console.hint("for a gwt function that changes directory: git wt help shell-init");
        }
    }
}
