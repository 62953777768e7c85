//! What a ranking maximises: the in-sample R² or the leave-one-out R².

/// What each step of a ranking maximises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub enum Objective {
    /// The paper's objective: the next term, ‖Eₖ₊₁x − Eₖx‖². It favours characters with
    /// many levels, and an identifier always wins.
    #[default]
    InSample,
    /// The rise in the [held-out share](crate::Term::held_out_share). The ranking ends when
    /// no character raises it, so a label that no two rows share is never chosen. A row of
    /// frequency 2 is two rows: if they are one individual, make it a
    /// [cluster](crate::Response::clusters).
    HeldOut,
}
