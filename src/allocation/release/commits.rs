//! The commits that a release must keep alive, and whether its branch can go.

use std::collections::HashSet;

use crate::{
    archive::RetiredBranch,
    base::Result,
    git::{Head, ObjectId, Repo, Trunk},
    os::durable::Unsynced,
    store::Record,
};

pub struct Commits {
    /// The fewest commits that reach all that this worktree has and trunk has not.
    pub tips: Vec<ObjectId>,
    /// Those of its commits that more than a reflog holds.
    pub anchored: Vec<ObjectId>,
    /// How many of those commits the checked-out branch does not hold either.
    pub unheld: usize,
    /// The branch that we created, if it never changed or is proven merged.
    pub retirable: Option<RetiredBranch>,
    /// Made here or not on trunk, and so perhaps not synced yet.
    recent: Vec<ObjectId>,
}

impl Commits {
    /// A release needs no trunk. Without one, less is proven and more is kept.
    pub fn of(
        repo: &Repo,
        trunk: Option<Trunk>,
        record: Option<&Record>,
        head: &Head,
        is_mid_command: bool,
    ) -> Result<Self> {
        let mut anchored = repo.objects_held_by_admin()?;
        let mut held = [repo.reflog("HEAD")?, Vec::from_iter(repo.find_ref("ORIG_HEAD")?)].concat();
        let mut retirable = None;
        if let Some((branch, created_at)) = record.and_then(|it| it.branch.as_ref().zip(it.branch_created_at))
            && let Some(tip) = repo.branch_tip(branch)?
            && !is_mid_command
            && trunk.as_ref().is_none_or(|trunk| trunk.branch != *branch)
            && (tip == created_at || trunk.as_ref().map_or(Ok(false), |trunk| trunk.has_merged(repo, tip))?)
        {
            held.extend(repo.reflog(&branch.full_name())?);
            anchored.push(tip);
            retirable = Some(RetiredBranch { branch: branch.clone(), tip, settings: repo.branch_settings(branch)? });
        }
        let commits = |ids: Vec<ObjectId>| {
            ids.into_iter().filter_map(|id| repo.peel_to_commit(id).transpose()).collect::<Result<Vec<_>>>()
        };
        anchored = commits(anchored)?;
        anchored.dedup();
        held.extend(&anchored);
        held.sort();
        held.dedup();
        let held = commits(held)?;

        let mut known = trunk.map(|trunk| trunk.tips()).unwrap_or_default();
        let unmerged = repo.commits_between(&known, &held)?;
        let parents = unmerged.iter().map(|&commit| repo.parents(commit)).collect::<Result<Vec<_>>>()?;
        let parents: HashSet<&ObjectId> = parents.iter().flatten().collect();
        let tips: Vec<ObjectId> = unmerged.iter().filter(|commit| !parents.contains(commit)).copied().collect();
        known.extend(head.commit.filter(|_| head.branch.is_some()).into_iter().chain(record.map(|it| it.base.commit)));
        let unheld = repo.commits_between(&known, &tips)?.len();

        let mut recent =
            record.map_or(Ok(Vec::new()), |it| repo.commits_between(&[it.base.commit], head.commit.as_slice()))?;
        recent.extend(unmerged);
        recent.sort();
        recent.dedup();
        Ok(Self { tips, anchored, unheld, retirable, recent })
    }

    /// git does not sync its commits. These must be durable before the files that they came from go.
    pub fn note_unsynced(&self, repo: &Repo, head: &Head, unsynced: &mut Unsynced) -> Result<()> {
        if self.recent.is_empty() {
            return Ok(());
        }
        repo.note_new_objects(&self.recent, unsynced)?;
        // A branch that is about to be deleted as merged relies on trunk's ref.
        let trunk = repo.trunk_if_sound()?.map(|trunk| trunk.branch);
        head.branch.iter().chain(&trunk).try_for_each(|branch| repo.note_ref_files(&branch.full_name(), unsynced))
    }
}
