use schemars::JsonSchema;
use serde::Serialize;

use super::{BASH_COMPLETION, FISH_COMPLETION, ZSH_COMPLETION};
use crate::{
    cli::respond::{Call, Start},
    journal::Effect,
};

const EXAMPLES: &str = r#"Examples:
  In ~/.bashrc, or with zsh in ~/.zshrc after compinit:
      $ eval "$(git wt shell-init bash)"
      $ gwt acquire fix-login
      $ gwt switch -"#;

/// Print a shell function that also changes directory
///
/// The function takes the arguments of `git wt` and keeps its exit status. It goes to the worktree after `acquire` and
/// `switch`, and to the main worktree if the current one has been released or landed. It stays in the same
/// subdirectory where that exists. Completion is set up too.
///
/// In fish, put `git wt shell-init fish | source` in config.fish.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// One of bash, zsh and fish
    #[arg(value_name = "shell", ignore_case = true, hide_possible_values = true)]
    shell: Shell,
    /// The name of the function
    #[arg(long, value_name = "function", default_value = "gwt", value_parser = function_name)]
    name: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

#[derive(Serialize, JsonSchema)]
pub struct Script {
    script: String,
}

fn function_name(text: &str) -> Result<String, &'static str> {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    match text {
        "git" | "git-wt" => Err("the function would hide the program that it calls"),
        _ if is_word => Ok(text.to_owned()),
        _ => Err("expected a letter, and then letters, digits, _ or -"),
    }
}

impl Start for Args {
    type Result = Script;

    fn start(self, call: &Call) -> std::process::ExitCode {
        // An alias of the same name, as oh-my-zsh defines, would be expanded in place of the function.
        let posix = concat!("unalias @NAME@ 2>/dev/null || true\nfunction ", include_str!("function.sh"));
        let script = match self.shell {
            Shell::Bash => {
                format!("{posix}{BASH_COMPLETION}complete -o bashdefault -o default -o nospace -F _git_wt @NAME@\n")
            }
            Shell::Zsh => format!(
                "{posix}_git-wt() {{\n{ZSH_COMPLETION}}}\nif (( $+functions[compdef] )); then compdef _git-wt git-wt @NAME@; fi\n"
            ),
            Shell::Fish => {
                let function = include_str!("function.fish");
                format!("{function}{FISH_COMPLETION}complete -c @NAME@ -f -a '(__git_wt_complete)'\n")
            }
        };
        let script = Script { script: script.replace("@NAME@", &self.name) };
        call.answer(script, Effect::Unchanged, |it, console| console.bytes(it.script.as_bytes()))
    }
}
