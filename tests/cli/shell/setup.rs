//! `git wt setup` and `git wt help`.

use super::source_files;
use crate::support::{Dir, Sandbox};

const COMPLETIONS: [&str; 3] =
    ["bash-completion/completions/git-wt", "zsh/site-functions/_git-wt", "fish/vendor_conf.d/git-wt.fish"];

#[track_caller]
pub fn assert_installed(pages: &Dir, completions: &Dir) {
    assert_eq!(pages.sh("cd man/man1; ls git-wt*").lines().collect::<Vec<_>>(), source_files("man", ".1"));
    for file in COMPLETIONS {
        assert!(completions.read(file).contains("complete"), "{file}");
    }
}

#[test]
fn it_fills_a_prefix_says_so_and_can_be_repeated() {
    let repo = Sandbox::new();
    let (home, share) = (repo.beside("home"), repo.beside("a prefix/share"));
    let before = home.contents();

    let output = home.wt("setup --prefix '../a prefix'").ok();

    assert_installed(&share, &share);
    for place in COMPLETIONS.into_iter().chain(["man/man1"]) {
        output.says(place);
    }
    let installed = share.contents();
    assert_eq!(home.wt("setup --prefix '../a prefix'").json(0)["state"], "unchanged");
    installed.assert_same(&share.contents());
    before.assert_same(&home.contents());
}

#[test]
fn by_default_it_writes_in_the_home_and_edits_no_rc_file() {
    let repo = Sandbox::new();
    let home = repo.beside("home");
    home.sh("mkdir -p .config/fish; touch .bashrc .zshrc .config/fish/config.fish");
    let before = home.contents();

    home.wt("setup").ok();

    assert_installed(&home.join(".local/share"), &home.join(".local/share"));
    home.sh("rm -r .local");
    before.assert_same(&home.contents());
}

#[test]
fn uninstall_removes_only_what_is_ours() {
    let repo = Sandbox::new();
    repo.sh("mkdir -p ~/p/share/man/man1; touch ~/p/share/man/man1/git-wtf.1; git wt setup --prefix ~/p");

    repo.sh("git wt setup --prefix ~/p --uninstall; git wt setup --prefix ~/p --uninstall");

    assert_eq!(repo.sh("cd ~/p; find . -type f"), "./share/man/man1/git-wtf.1");
}

#[test]
fn a_dry_run_writes_nothing() {
    let repo = Sandbox::new();

    repo.assert_writes_nothing(|| repo.wt("setup --dry-run").ok()).prints("man1");
}

#[test]
#[ignore = "needs man-db"]
fn git_finds_the_pages_beside_an_installed_binary() {
    let repo = Sandbox::new();
    let home = repo.beside("home");
    let installed = |script: &str| home.shell(&format!("PATH=~/.cargo/bin:$PATH; {script}"));
    home.sh(r#"mkdir -p .cargo/bin; cp "$(command -v git-wt)" .cargo/bin"#);

    installed("git wt setup").env("XDG_DATA_HOME", home.join("data").path).ok();

    assert_installed(&home.join(".cargo/share"), &home.join("data"));
    installed("git wt --help").ok().prints("GIT-WT(1)");
    installed("git help wt-acquire").ok().prints("GIT-WT-ACQUIRE(1)");
}

#[test]
fn help_works_for_every_command_with_nothing_installed() {
    let repo = Sandbox::new();
    let outside = repo.beside("home");
    let overview = outside.wt("help").ok();

    for page in source_files("man", ".1").iter().filter_map(|page| page.strip_prefix("git-wt-")?.strip_suffix(".1")) {
        overview.prints(page);
        outside.wt("help").arg(page).ok().prints(&format!("git wt {page}"));
    }
}
