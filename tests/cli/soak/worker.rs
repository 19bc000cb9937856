//! One owner with one task at a time, and what that task must hold.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Model;
use crate::support::{Dir, Output, eventually, exit};

/// A command that takes this long is stuck.
const DEADLOCK: Duration = Duration::from_secs(120);
const KILLED_ONE_IN: u32 = 6;

pub struct Worker<'a> {
    repo: &'a Dir,
    model: &'a Model,
    owner: String,
    random: fastrand::Rng,
    /// How many names it has made up.
    serial: u64,
    /// How long its last command took, which is when to kill the next.
    pace: Duration,
    task: Option<Task>,
}

struct Task {
    name: String,
    dir: Dir,
    files: BTreeSet<String>,
    /// The id of a checkpoint, and the files that it holds.
    checkpoint: Option<(String, BTreeSet<String>)>,
}

impl<'a> Worker<'a> {
    pub fn new(repo: &'a Dir, model: &'a Model, number: u64, seed: u64) -> Self {
        let (owner, random) = (format!("worker-{number}"), fastrand::Rng::with_seed(seed));
        Self { repo, model, owner, random, serial: 0, pace: Duration::from_millis(100), task: None }
    }

    pub fn step(&mut self) {
        let task = match (self.task.take(), self.random.u32(..20)) {
            (task, 0) => {
                self.contend("the name", "contested", "acquire contested --detach");
                task
            }
            (task, 1) => {
                let name = format!("{}-schema", self.owner);
                self.contend("the authority", &name, &format!("acquire {name} --detach --authority schema"));
                task
            }
            (task, 2) => {
                let chore = self.random.choice(["list", "gc", "recover", "pool drain", "archive list", "log -n 5"]);
                self.wt(chore.unwrap());
                task
            }
            (None, _) => self.acquire(),
            (Some(task), choice) => self.work_in(task, choice),
        };
        if let Some(Task { dir, files, name, .. }) = &task {
            let missing = files.iter().find(|file| std::fs::read_to_string(dir.join(file)).ok() != Some(line_of(file)));
            assert_eq!(missing, None, "in {name}");
        }
        self.task = task;
    }

    fn work_in(&mut self, mut task: Task, choice: u32) -> Option<Task> {
        let name = task.name.clone();
        match choice {
            3..=6 => self.plant(&mut task),
            7 => self.stock_git(&task.dir, "git add -A"),
            8 | 9 => self.commit(&mut task),
            10 => {
                let place = self.repo.beside("repo.wt").join(self.fresh_name());
                self.stock_git(self.repo, &format!("git worktree move {} {}", task.dir.text(), place.text()));
                task.dir = place;
            }
            11 | 12 => {
                let held = task.files.iter().filter(|file| !is_ignored(file)).cloned().collect();
                let taken = self.wt(&format!("checkpoint -w {name}"));
                task.checkpoint = taken.map(|it| (it["id"].as_str().unwrap().to_owned(), held)).or(task.checkpoint);
            }
            13 => self.restore(&mut task),
            14 => {
                let command = self.random.choice(["run {} -- true", "park {}", "clean {}", "set {} --label a=b"]);
                self.wt(&command.unwrap().replace("{}", &name));
                self.surely(&format!("resume {name}"));
                self.surely(&format!("lease drop {name}"));
            }
            15 | 16 => return self.land(task),
            _ => return self.release(task),
        }
        Some(task)
    }

    fn acquire(&mut self) -> Option<Task> {
        let (name, option) = (self.fresh_name(), self.random.choice(["", "", "--detach", "--warm"]).unwrap());
        let is_reported = self.wt(&format!("acquire {name} {option}")).is_some();
        let dir = self.find(&name);
        assert!(dir.is_some() || !is_reported, "{name} was acquired, and is not there");
        let strays = dir.as_ref().map(|dir| dir.sh("git --no-optional-locks status --porcelain --ignored"));
        assert_eq!(strays.unwrap_or_default(), "", "in {name}");
        Some(Task { dir: dir?, name, files: BTreeSet::new(), checkpoint: None })
    }

    fn plant(&mut self, task: &mut Task) {
        let file =
            self.random.choice(["{}", "src/{}", "{}.log", "scratch/{}"]).unwrap().replace("{}", &self.fresh_file());
        self.write(task, file);
    }

    fn write(&self, task: &mut Task, file: String) {
        let path = task.dir.join(&file).path;
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, line_of(&file)).unwrap();
        self.model.planted.lock().unwrap().insert(line_of(&file).trim_end().to_owned());
        task.files.insert(file);
    }

    fn commit(&mut self, task: &mut Task) {
        let file = self.fresh_file();
        self.write(task, file);
        self.stock_git(&task.dir, "git add -A; git commit -qm work");
        self.model.commits.lock().unwrap().push(task.dir.head());
        // A restore would now take committed files away, and a land would take them off trunk.
        task.checkpoint = None;
    }

    /// It is whole or not at all. Ignored files stay either way.
    fn restore(&mut self, task: &mut Task) {
        let Some((id, held)) = task.checkpoint.clone() else { return };
        let is_reported = self.wt(&format!("restore -w {} {id}", task.name)).is_some();
        let newer: Vec<_> =
            task.files.iter().filter(|file| !is_ignored(file) && !held.contains(*file)).cloned().collect();
        if is_reported || newer.iter().any(|file| !task.dir.has(file)) {
            assert_eq!(newer.iter().find(|file| task.dir.has(file)), None, "in {}", task.name);
            task.files.retain(|file| !newer.contains(file));
        }
    }

    fn land(&mut self, mut task: Task) -> Option<Task> {
        self.commit(&mut task);
        let strategy = self.random.choice(["", "--squash", "--rebase"]).unwrap();
        let command = format!("land {strategy} {}", task.name);
        // A land that was killed may be queued, and repeating it waits for that one.
        if self.wt(&command).is_some() || self.run(&command, DEADLOCK).status == 0 {
            self.model.landed.lock().unwrap().extend(task.files.iter().filter(|file| !is_ignored(file)).cloned());
        }
        eventually("the task goes", || {
            self.find(&task.name).is_none() || self.wt(&format!("release {}", task.name)).is_some()
        });
        None
    }

    fn release(&mut self, task: Task) -> Option<Task> {
        let command = self.random.choice(["release", "release --force", "release --force", "archive create"]).unwrap();
        let is_reported = self.wt(&format!("{command} {}", task.name)).is_some();
        if task.dir.exists() && self.find(&task.name).is_some() {
            assert!(!is_reported, "{} was released, and is still there", task.name);
            return Some(task);
        } else if self.random.bool() {
            return None;
        }
        let place = self.repo.beside("repo.wt").join(self.fresh_name());
        self.wt(&format!("archive restore {} --path {}", task.name, place.text()));
        Some(Task { dir: self.find(&task.name)?, ..task })
    }

    fn contend(&mut self, claim: &'static str, name: &str, command: &str) {
        if self.wt(command).is_some() {
            assert!(self.model.held.lock().unwrap().insert(claim), "{claim} was granted twice");
            self.wt("list --no-status");
            self.model.held.lock().unwrap().remove(claim);
        }
        // Even a killed acquire may have got it.
        eventually("the claim is given up", || self.run(&format!("release {name}"), DEADLOCK).status != exit::BUSY);
    }

    fn stock_git(&self, dir: &Dir, script: &str) {
        let _turn = self.model.stock_git.read().unwrap();
        // git gives up if any worktree goes while it lists them, whoever removes it.
        eventually(script, || dir.shell(script).run().status == 0);
    }

    fn fresh_name(&mut self) -> String {
        self.serial += 1;
        format!("{}-{}", self.owner, self.serial)
    }

    fn fresh_file(&mut self) -> String {
        self.fresh_name().replace('-', "/")
    }

    fn find(&self, name: &str) -> Option<Dir> {
        Some(self.repo.git_wt("path").arg(name).run()).filter(|it| it.status == 0).map(|it| self.repo.join(it.path()))
    }

    /// One operation, which may be killed, and is then recovered. Returns its result if it reported success.
    fn wt(&mut self, command: &str) -> Option<Value> {
        self.model.operations.fetch_add(1, Ordering::Relaxed);
        let (start, is_doomed) = (Instant::now(), self.random.u32(..KILLED_ONE_IN) == 0);
        let limit = if is_doomed { self.pace.mul_f32(self.random.f32()) } else { DEADLOCK };
        let output = self.run(command, limit);
        if output.status == exit::KILLED {
            self.model.kills.fetch_add(1, Ordering::Relaxed);
            let is_ours = |operation: &Value| operation["request"]["owner"] == *self.owner;
            eventually("its operation is settled", || {
                !self.surely("recover")["operations"].as_array().unwrap().iter().any(is_ours)
            });
        } else if !is_doomed {
            self.pace = start.elapsed().min(Duration::from_secs(1));
        }
        (output.status == 0).then(|| serde_json::from_slice::<Value>(&output.stdout).unwrap()["result"].take())
    }

    #[track_caller]
    fn surely(&self, command: &str) -> Value {
        self.run(command, DEADLOCK).exited(0).json()["result"].take()
    }

    /// A command may be refused or busy. It may not fail, and only one with a short limit may run out of time.
    fn run(&self, command: &str, limit: Duration) -> Output {
        let output = self.repo.git_wt("--json").words(command).by(&self.owner).run_within(limit);
        let is_killed = output.status == exit::KILLED && limit < DEADLOCK;
        assert!([0, exit::REFUSED, exit::BUSY].contains(&output.status) || is_killed, "{output}");
        output
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.model.has_failed.fetch_or(std::thread::panicking(), Ordering::Relaxed);
    }
}

fn line_of(file: &str) -> String {
    format!("planted-{file}\n")
}

fn is_ignored(file: &str) -> bool {
    file.ends_with(".log") || file.starts_with("scratch/")
}
