//! Canned replies, as `mock` declarations compile.

use serde::{Deserialize, Serialize};

use crate::expr::Expr;
use crate::interface::MethodId;
use crate::pattern::Pattern;
use crate::plan::ToolId;

/// In its pattern and its answers, slot 0 is the request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MockRule {
    pub tool: ToolId,
    pub method: MethodId,
    pub pattern: Pattern,
    /// What each call gets in turn, the last for all later ones. Only a stream gets several answers.
    pub turns: Vec<Vec<MockAnswer>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum MockAnswer {
    Reply(Expr),
    /// The name of a status or of an exception, and a message.
    Error(String, Expr),
}
