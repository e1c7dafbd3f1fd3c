//! Screenshots of the test's browsers, when a step has failed or asks for one.

use std::time::Duration;

use bytes::Bytes;
use ite_core::interface::BROWSER;
use ite_core::plan::ToolId;
use ite_core::{Event, Verdict};
use prost::Message;

use super::machine::Machine;

pub const SCREENSHOT: &str = "/ite.v1.Browser/screenshot";
const TIMEOUT: Duration = Duration::from_secs(5);
/// So many failures of one test get screenshots.
const MAX_FAILURES: u32 = 3;

/// The reply of that method.
#[derive(Message)]
struct Screenshot {
    #[prost(bytes = "bytes", tag = "1")]
    png: Bytes,
    #[prost(string, tag = "2")]
    text: String,
}

impl Machine<'_> {
    pub async fn photograph(&mut self) {
        let (suite, taken) = (&self.context.job.suite, self.test.photographs.get());
        if self.test.verdict.get() < Verdict::Fail
            || taken >= MAX_FAILURES
            || self.context.interrupt.count() > 0
        {
            return;
        }
        self.test.photographs.set(taken + 1);
        let is_browser = |tool: &&ToolId| {
            suite.tools[tool.index()]
                .protocols
                .iter()
                .any(|id| suite.interface[*id].name == BROWSER)
        };
        for &tool in self.plan.needs.tools.iter().filter(is_browser) {
            if let Ok(reply) = self
                .tools
                .channel(tool)
                .recording(Some(TIMEOUT))
                .call_bytes(SCREENSHOT, Bytes::new())
                .await
            {
                self.attach(tool, reply);
            }
        }
    }

    /// Records the picture, unless it shows a secret. Gives the reply without it.
    pub fn attach(&self, tool: ToolId, reply: Bytes) -> Bytes {
        let Screenshot { png, text } = Screenshot::decode(reply).unwrap_or_default();
        if !png.is_empty() {
            let is_clean = self.secrets().mask_output(text.clone()) == text;
            self.record(&Event::Screenshot {
                tool,
                png: if is_clean { png } else { Bytes::new() },
            });
        }
        Screenshot { png: Bytes::new(), text }.encode_to_vec().into()
    }
}
