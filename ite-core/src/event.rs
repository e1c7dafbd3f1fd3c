//! What happens in a run.
//!
//! Events are stored in run logs by the position of their variants and fields. Add variants at the
//! end, and change none.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::interface::BlockId;
use crate::plan::{Branch, NodeId, ToolId};

/// The result of a test. Later ones are worse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    #[default]
    Pass,
    Inconclusive,
    Fail,
    Error,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Pass => "pass",
            Verdict::Inconclusive => "inconclusive",
            Verdict::Fail => "fail",
            Verdict::Error => "error",
        }
    }
}

/// The names of gRPC's status codes, by number.
pub const STATUS_NAMES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

/// The names of CORBA's standard system exceptions.
pub const SYSTEM_EXCEPTIONS: &str = "UNKNOWN BAD_PARAM NO_MEMORY IMP_LIMIT COMM_FAILURE INV_OBJREF NO_PERMISSION INTERNAL MARSHAL \
    INITIALIZE NO_IMPLEMENT BAD_TYPECODE BAD_OPERATION NO_RESOURCES NO_RESPONSE PERSIST_STORE BAD_INV_ORDER TRANSIENT FREE_MEM \
    INV_IDENT INV_FLAG INTF_REPOS BAD_CONTEXT OBJ_ADAPTER DATA_CONVERSION OBJECT_NOT_EXIST TRANSACTION_REQUIRED \
    TRANSACTION_ROLLEDBACK INVALID_TRANSACTION INV_POLICY CODESET_INCOMPATIBLE REBIND TIMEOUT TRANSACTION_UNAVAILABLE \
    TRANSACTION_MODE BAD_QOS";

/// An error that a tool itself sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolError {
    /// A status code's name, or an exception's.
    pub name: String,
    pub message: String,
    /// An encoded `google.rpc.Status`, or nothing.
    pub details: Bytes,
}

impl ToolError {
    /// The error with a gRPC status code. gRPC reads a code that it does not define as `UNKNOWN`.
    pub fn status(code: usize, message: impl Into<String>, details: Bytes) -> ToolError {
        let name = STATUS_NAMES.get(code).unwrap_or(&"UNKNOWN");
        ToolError { name: (*name).to_owned(), message: message.into(), details }
    }

    /// Whether it is this status, or this OMG exception. Over gRPC, an exception is any status whose
    /// message is the exception's name, with any of its scopes, alone or before a colon.
    pub fn is(&self, name: &str) -> bool {
        let head = self.message.split(": ").next().unwrap_or("").trim_start_matches("::");
        let named =
            || name.strip_suffix(head).is_some_and(|rest| rest.is_empty() || rest.ends_with("::"));
        self.name == name || (!STATUS_NAMES.contains(&name) && named())
    }
}

/// Why a call has no reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Failure {
    /// The tool answered with an error.
    Tool(Box<ToolError>),
    /// Refused, cut, without a status, or undecodable.
    NoAnswer(String),
    /// Our own deadline, of so many nanoseconds, passed.
    Timeout(u64),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Failure::Tool(error) => write!(f, "error {} {:?}", error.name, error.message),
            Failure::NoAnswer(cause) => write!(f, "no answer: {cause}"),
            Failure::Timeout(nanos) => {
                let limit = crate::time::format_duration((*nanos).into());
                write!(f, "no answer: timed out after {limit}")
            }
        }
    }
}

impl std::error::Error for Failure {}

impl From<ToolError> for Failure {
    fn from(error: ToolError) -> Failure {
        Failure::Tool(Box::new(error))
    }
}

/// Times are microseconds: since 1970 for the start of a test, else since that start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// The events up to the next `TestFinished` belong to this test of the outline.
    TestStarted {
        test: u32,
        time: u64,
    },
    /// One attempt of a unary call.
    Called {
        node: NodeId,
        tool: ToolId,
        block: BlockId,
        request: Bytes,
        answer: Result<Bytes, Failure>,
        time: u64,
    },
    /// Streams are numbered from 0 in each test.
    Opened {
        node: NodeId,
        tool: ToolId,
        block: BlockId,
        stream: u32,
        time: u64,
    },
    Sent {
        node: NodeId,
        stream: u32,
        message: Bytes,
        time: u64,
    },
    /// A message was taken from a stream. It is unexpected if the step passed over it.
    Received {
        node: NodeId,
        stream: u32,
        message: Bytes,
        unexpected: bool,
        time: u64,
    },
    Closed {
        node: NodeId,
        stream: u32,
        time: u64,
    },
    Cancelled {
        node: NodeId,
        stream: u32,
        time: u64,
    },
    Ended {
        node: NodeId,
        stream: u32,
        status: Result<(), Failure>,
        time: u64,
    },
    /// A check took a branch. One that involves no tool reports each of its branches once a test.
    Branched {
        node: NodeId,
        branch: Branch,
    },
    /// A verdict block ran, or something went wrong.
    Finding(Box<Finding>),
    TestFinished {
        test: u32,
        verdict: Verdict,
        time: u64,
    },
    /// Something about the run that is no part of a verdict.
    Notice(String),
    /// Every selected test has its verdict. A log without this event was cut short.
    RunFinished,
    /// What was found out about a tool before the first test.
    Surveyed(Box<ToolReport>),
    /// Lines that a started tool has written.
    Output {
        tool: ToolId,
        text: String,
    },
    /// The request metadata that the test gives to the next call of this node. A value is only
    /// there if it was asked for.
    Metadata {
        node: NodeId,
        entries: Vec<(String, Option<String>)>,
    },
    /// `--fail-fast` left this test out.
    Skipped {
        test: u32,
    },
    /// `--step` waits before this node.
    Paused {
        node: NodeId,
    },
    /// What a browser showed. It is empty if that held a secret.
    Screenshot {
        tool: ToolId,
        png: Bytes,
    },
    /// The run waits to be told the next input.
    Choosing,
    /// The variables in sight at the pause that follows, each with its value. No log holds it.
    Variables(Vec<(String, String)>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolReport {
    pub name: String,
    pub address: String,
    /// Why it gave no answer.
    pub unreachable: Option<String>,
    /// The tool itself and then its parts, if it has tool access.
    pub components: Vec<Component>,
    /// The parts of the system under test.
    pub system: Vec<Component>,
    pub host: String,
    /// Each with its system interfaces.
    pub protocols: Vec<(String, Vec<String>)>,
    /// The microseconds that an answer took.
    pub round_trip: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Component {
    pub name: String,
    pub version: String,
    pub comment: String,
}

/// One contribution to a test's verdict.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Missing if it concerns the whole test.
    pub node: Option<NodeId>,
    pub verdict: Verdict,
    pub message: String,
    pub difference: Option<Difference>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// The way to the part that differs, or nothing for the whole.
    pub path: String,
    pub expected: String,
    pub actual: String,
}
