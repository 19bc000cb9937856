//! An interactive shell on a terminal, at which a test types.

use std::{fs, thread};

use crate::support::{Dir, Process, eventually};

const PROMPT: &str = "ready%";

/// The terminal is a tmux server of its own, which ends when this is dropped.
pub struct Terminal {
    home: Dir,
    status: &'static str,
    _server: Process,
}

impl Terminal {
    /// Starts a shell with its usual completion system, which looks where `git wt setup` writes.
    pub fn open(dir: &Dir, shell: &str) -> Self {
        let (file, start_up, status) = match shell {
            "bash" => (".bashrc", "PS1='ready% '; . /usr/share/bash-completion/bash_completion", "$?"),
            "zsh" => (
                ".zshrc",
                "PS1='ready%% '; fpath=(~/.local/share/zsh/site-functions $fpath); autoload -U compinit; compinit -u -D",
                "$?",
            ),
            "fish" => (
                ".config/fish/config.fish",
                "function fish_prompt; echo 'ready% '; end; set fish_autosuggestion_enabled 0",
                "$status",
            ),
            _ => panic!("unknown shell {shell}"),
        };
        let home = dir.beside("home");
        // Without the last directory, fish sets about parsing every man page on the machine.
        home.sh("mkdir -p .config/fish .local/share/fish/generated_completions; echo skip_global_compinit=1 >.zshenv");
        fs::write(home.join(file), start_up).unwrap();

        let server = Process::of(dir.shell("exec tmux -u -D -f /dev/null -S ~/tmux").env("LANG", "C.UTF-8"));
        eventually("tmux listens", || dir.shell("tmux -N -S ~/tmux list-sessions").run().status == 0);
        dir.shell(r#"tmux -N -S ~/tmux new-session -d -x 200 -y 50 "$0" -i"#).arg(shell).ok();
        let terminal = Self { home, status, _server: server };
        terminal.await_prompt();
        terminal
    }

    /// Starts a shell that has loaded what `git wt shell-init <shell> <arguments>` prints.
    pub fn with_function(dir: &Dir, shell: &str, arguments: &str) -> Self {
        let terminal = Self::open(dir, shell);
        let init = format!("git wt shell-init {shell} {arguments}");
        terminal.ok(&if shell == "fish" { format!("{init} | source") } else { format!("eval \"$({init})\"") });
        terminal
    }

    pub fn press(&self, keys: &str) {
        self.home.shell(r#"tmux -N -S tmux send-keys -l -- "$0""#).arg(keys).ok();
    }

    #[track_caller]
    pub fn shows(&self, text: &str) {
        eventually(&format!("the screen shows {text:?}"), || self.screen().contains(text));
    }

    /// Enters a command line, lets the test deal with it while it runs, and returns its exit status.
    #[track_caller]
    pub fn interact(&self, line: &str, meanwhile: impl FnOnce()) -> i32 {
        self.press(&format!("{line}; echo {} >~/status; pwd >~/pwd; touch ~/ended\r", self.status));
        meanwhile();
        eventually(&format!("`{line}` ends"), || fs::remove_file(self.home.join("ended")).is_ok());
        self.await_prompt();
        self.home.read("status").parse().unwrap()
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> i32 {
        self.interact(line, || ())
    }

    /// Runs a command line, which must succeed, and returns where the shell is afterwards.
    #[track_caller]
    pub fn ok(&self, line: &str) -> Dir {
        assert_eq!(self.run(line), 0, "{line}");
        self.directory()
    }

    /// Where the last command line left the shell.
    pub fn directory(&self) -> Dir {
        self.home.join(self.home.read("pwd"))
    }

    /// Types the start of a line and a tab, expects this ending to be added, and clears the line.
    #[track_caller]
    pub fn completes(&self, typed: &str, added: &str) {
        self.press(&format!("{typed}\t"));
        self.shows(&format!("{PROMPT} {typed}{added}"));
        self.press("\x15");
        self.await_prompt();
    }

    #[track_caller]
    fn await_prompt(&self) {
        eventually("the shell prompts", || self.screen().ends_with(PROMPT));
    }

    fn screen(&self) -> String {
        self.home.shell("tmux -u -N -S tmux capture-pane -p -J").run().text()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- screen\n{}", self.screen());
        }
    }
}
