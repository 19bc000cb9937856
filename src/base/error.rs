//! The one error type: a kind that decides the exit status, a stable code, and every blocker with its way forward.

use std::{fmt, io, path::Path};

use schemars::JsonSchema;
use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The request cannot be granted as it stands.
    Refused,
    /// Someone else holds what is needed, and a retry may succeed.
    Busy,
    /// An operation is unfinished and needs a decision.
    Unfinished,
    Fatal,
    Usage,
    Interrupted,
    /// A command of the user's ended with this status, which becomes ours.
    Command(u8),
}

impl Kind {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Refused => 1,
            Self::Busy => 3,
            Self::Unfinished => 4,
            Self::Fatal => 128,
            Self::Usage => 129,
            Self::Interrupted => 130,
            Self::Command(status) => status,
        }
    }
}

/// A command that the user can run next, as its words.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Hint(Vec<String>);

impl Hint {
    pub fn new(words: &[&str]) -> Self {
        Self(words.iter().map(|&word| word.to_owned()).collect())
    }

    pub fn wt(arguments: &[&str]) -> Self {
        Self::new(&[&["git", "wt"], arguments].concat())
    }

    /// A `git wt` command that works from any directory.
    pub fn wt_in(directory: &Path, arguments: &[&str]) -> Self {
        Self::new(&[&["git", "-C", &directory.to_string_lossy(), "wt"], arguments].concat())
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&super::text::shell_words(&self.0))
    }
}

/// One reason for a refusal.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Blocker {
    pub code: &'static str,
    pub message: String,
    pub hint: Option<Hint>,
}

impl Blocker {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None }
    }

    pub fn hint(self, hint: Hint) -> Self {
        Self { hint: Some(hint), ..self }
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Error {
    #[serde(skip)]
    pub kind: Kind,
    pub code: &'static str,
    pub message: String,
    pub blockers: Vec<Blocker>,
    pub hint: Option<Hint>,
}

impl Error {
    pub fn new(kind: Kind, code: &'static str, message: impl Into<String>) -> Self {
        Self { kind, code, message: message.into(), blockers: Vec::new(), hint: None }
    }

    pub fn refused(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Kind::Refused, code, message)
    }

    pub fn busy(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Kind::Busy, code, message)
    }

    pub fn unfinished(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Kind::Unfinished, code, message)
    }

    pub fn fatal(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Kind::Fatal, code, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Kind::Usage, "usage", message)
    }

    pub fn interrupted() -> Self {
        Self::new(Kind::Interrupted, "interrupted", "interrupted")
    }

    pub fn damaged(path: &Path, why: impl fmt::Display) -> Self {
        Self::fatal("damaged-state", format!("'{}' is damaged: {why}", path.display()))
    }

    pub fn hint(self, hint: Hint) -> Self {
        Self { hint: Some(hint), ..self }
    }

    /// Whether the system failed, so that nothing is known of what was asked about.
    pub fn is_io(&self) -> bool {
        self.code == "io"
    }

    /// Whether what was stored has been read, and is not what we wrote.
    pub fn is_damage(&self) -> bool {
        self.code == "damaged-state"
    }

    /// The most precise thing that it says in one line.
    pub fn reason(&self) -> &str {
        self.blockers.first().map_or(&self.message, |blocker| &blocker.message)
    }

    pub fn blockers(self, blockers: Vec<Blocker>) -> Self {
        Self { blockers, ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Error> for Blocker {
    fn from(error: Error) -> Self {
        Self { code: error.code, message: error.message, hint: error.hint }
    }
}

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        if error.code() == git2::ErrorCode::Modified {
            return Self::busy("changed", error.message());
        }
        let kind = if error.code() == git2::ErrorCode::Locked { Kind::Busy } else { Kind::Fatal };
        // Such a failure, as of a sync, does not show that nothing has happened.
        let is_io = (error.class(), error.code()) == (git2::ErrorClass::Os, git2::ErrorCode::GenericError);
        Self::new(kind, if is_io { "io" } else { "git" }, error.message().trim_end_matches([':', ' ']))
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::fatal("json", error.to_string())
    }
}

/// Turns a low-level failure into an error that names the action and the path.
pub trait Context<T> {
    fn cannot(self, action: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn cannot(self, action: &str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::fatal("io", format!("cannot {action} '{}': {cause}", path.as_ref().display())))
    }
}

/// `None` when the path is provably absent. Any other failure stays one: unknown is not absent.
pub fn optional<T>(result: Result<T, impl Into<io::Error>>) -> io::Result<Option<T>> {
    match result.map_err(Into::into) {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}
