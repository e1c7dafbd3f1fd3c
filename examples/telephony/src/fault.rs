//! The faults that a suite should catch.

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Fault {
    #[default]
    None,
    /// A phone rings on after its caller has hung up
    KeepsRinging,
    /// No event tells that the caller has hung up on a conversation
    LostRelease,
    /// A phone with a dial tone counts as idle
    RingsOffHook,
    /// The display of a phone that has answered still shows the offer
    StaleDisplay,
    /// Forwarding cannot be switched off
    ForwardingSticks,
    /// Who screens a phone cannot call it either
    MutualScreening,
    /// A call over a hotline is not screened
    HotlineEvadesScreening,
    /// A forwarded call is not screened where it ends
    ForwardingEvadesScreening,
    /// An agent who has logged out still gets calls
    OffDutyAgent,
    /// The latest caller is served first
    UnfairQueue,
}
