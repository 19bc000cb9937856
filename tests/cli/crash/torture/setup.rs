//! `setup` has no repository to keep a journal in. Each file that it writes is whole, and repeating it does the rest.

use super::{BROKEN, FULL, Fault};
use crate::support::Sandbox;

const COMMAND: &str = "setup --prefix ../home/opt";
const LIST: &str = "cd ~; [ ! -d opt ] || find opt -type f -perm 644 -exec sha256sum {} + -o -type f -print | sort";

fn survives(fault: Fault) {
    let undisturbed = Sandbox::new();
    let points = fault.points(&undisturbed, COMMAND);
    let whole = undisturbed.sh(LIST);

    fault.sweep(COMMAND, points, |point| {
        let repo = Sandbox::new();
        let (output, _disk) = fault.strike(&repo, COMMAND, point);

        let is_sound = |file: &str| whole.contains(file) || file.ends_with(".git-wt-new");
        assert_eq!(repo.sh(LIST).lines().find(|file| !is_sound(file)), None);
        if output.status != 0 {
            repo.wt(COMMAND).ok();
        }
        assert_eq!(repo.sh(LIST), whole);
        output.status == 0
    });
}

cases!(survives {
    #[ignore = "needs strace"]
    kill(Fault::Kill);
    #[ignore = "needs strace"]
    full_once(Fault::Once(FULL));
    #[ignore = "needs strace"]
    full_from_then_on(Fault::FromThenOn(FULL));
    #[ignore = "needs strace"]
    broken_once(Fault::Once(BROKEN));
    #[ignore = "needs strace"]
    broken_from_then_on(Fault::FromThenOn(BROKEN));
    #[ignore = "needs strace, root and loop devices"]
    power_cut(Fault::PowerCut);
});
