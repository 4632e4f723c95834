//! What a watcher refuses.

/// A row or a state that a [`Watcher`](crate::Watcher) cannot take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There are no columns, or too many.
    #[error("{0} columns cannot be watched; give 1 to {most}", most = crate::Watcher::MAX_COLUMNS)]
    Columns(usize),
    /// A row has another length than the watcher's.
    #[error("the row has {found} values, but {expected} columns are watched")]
    RowLength {
        /// Values in the row.
        found: usize,
        /// Columns watched.
        expected: usize,
    },
    /// The watcher was loaded from a state that has been altered.
    #[error("the saved state is damaged: {0}")]
    State(String),
}

/// A fresh watcher gives its parts only what they accept, so only a damaged one sees them fail.
macro_rules! blame_the_state {
    ($($part:ident),*) => {$(
        impl From<$part::Error> for Error {
            fn from(error: $part::Error) -> Self {
                Self::State(error.to_string())
            }
        }
    )*};
}

blame_the_state!(limpid_drift, limpid_models, limpid_optim, limpid_sampling);
