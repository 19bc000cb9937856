//! Settings are read without starting git only where that cannot give another answer.

use crate::support::Sandbox;

/// Returns who `git wt` takes the caller for after `set_up`, and whether it asked git for the settings.
fn caller(repo: &Sandbox, set_up: &str) -> (String, bool) {
    let acquire = "GIT_TRACE=~/trace git wt acquire --json";
    let owner = repo.sh(&format!(": >~/trace; {set_up}; {acquire}"));
    let owner = serde_json::from_str::<serde_json::Value>(&owner).unwrap()["result"]["owner"].take();
    (owner.as_str().unwrap().to_owned(), repo.read("../home/trace").contains("git config --list"))
}

fn a_change_counts_at_once(change: &str, is_left_to_git: bool) {
    let repo = Sandbox::new();
    repo.sh("git config --global --remove-section user; mkdir -p ~/.config/git; git config -f ~/more user.email new");
    caller(&repo, "true");
    let (before, has_asked) = caller(&repo, "true");
    assert!(before != "new" && !has_asked);

    assert_eq!(caller(&repo, change), ("new".to_owned(), true));
    assert_eq!(caller(&repo, change), ("new".to_owned(), is_left_to_git));
}

cases!(a_change_counts_at_once {
    in_the_repository("git config user.email new", false);
    in_the_home_directory("git config --global user.email new", false);
    in_the_xdg_directory("cp ~/more ~/.config/git/config", false);
    with_an_empty_xdg_variable("cp ~/more ~/.config/git/config; export XDG_CONFIG_HOME=", false);
    with_a_bom_and_crlf(r"printf '\357\273\277[User]\r\n\r\nEMAIL = new\r\n' >~/.config/git/config", false);
    in_an_include("git config include.path ~/more", true);
    in_a_conditional_include("git config remote.a.url u; git config 'includeIf.hasconfig:remote.*.url:u.path' ~/more", true);
    in_the_worktree("git config extensions.worktreeConfig true; git config --worktree user.email new", true);
    in_the_environment("export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=user.email GIT_CONFIG_VALUE_0=new", true);
    in_another_global_file("export GIT_CONFIG_GLOBAL=~/more", true);
});

/// Installs a git whose system-wide file is `file`. Returns the commands with which a shell uses it.
fn another_git(repo: &Sandbox, file: &str) -> String {
    repo.sh(&format!(
        r#"git config --global --remove-section user; mkdir -p ~/prefix/lib/git-core ~/prefix/etc; cd ~/prefix
        printf '#!/bin/sh\n[ $1 = wt ] && exec git-"$@"\nGIT_CONFIG_SYSTEM=%s exec %s "$@"' "$PWD/{file}" "$(command -v git)" >git
        chmod +x git; mv git lib/git-core"#
    ));
    "unset GIT_CONFIG_NOSYSTEM; export GIT_EXEC_PATH=~/prefix/lib/git-core; PATH=$GIT_EXEC_PATH:$PATH".to_owned()
}

fn a_system_file_counts_as_soon_as_it_appears(file: &str, is_left_to_git: bool) {
    let repo = Sandbox::new();
    let using = another_git(&repo, file);
    caller(&repo, &using);
    assert_eq!(caller(&repo, &using).1, is_left_to_git);

    repo.sh(&format!("git config -f ~/prefix/{file} user.email new"));

    assert_eq!(caller(&repo, &using), ("new".to_owned(), true));
    assert_eq!(caller(&repo, &using), ("new".to_owned(), is_left_to_git));
}

cases!(a_system_file_counts_as_soon_as_it_appears {
    #[ignore = "needs git 2.42"]
    in_a_usual_place("etc/gitconfig", false);
    elsewhere("elsewhere", true);
});

#[test]
fn a_git_that_knows_more_than_the_files_say_is_always_asked() {
    let repo = Sandbox::new();
    let using = another_git(&repo, "etc/gitconfig");
    repo.sh("sed -i 's/ \"$@\"$/ -c user.email=new&/' ~/prefix/lib/git-core/git");

    for _ in 0..2 {
        assert_eq!(caller(&repo, &using), ("new".to_owned(), true));
    }
}
