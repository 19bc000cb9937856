use super::Hint;

/// How the library speaks to whoever called it. The library itself never prints.
pub trait Reporter: Sync {
    fn warn(&self, _message: &str, _hint: Option<Hint>) {}

    fn note(&self, _message: &str) {}

    /// Reports a step of a plan, as it is taken.
    fn step(&self, _step: &dyn std::fmt::Display) {}

    /// Reports that `done` of `total` units of `task` are finished.
    fn progress(&self, _task: &'static str, _done: u64, _total: u64) {}

    /// Asks a person. Where there is none, the answer is no.
    fn confirm(&self, _details: &[String], _question: &str) -> bool {
        false
    }
}
