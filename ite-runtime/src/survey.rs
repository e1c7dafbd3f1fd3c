//! Asks tools what they are, before any test runs. It takes no turn on them, and changes nothing.

use std::time::{Duration, Instant};

use ite_core::config::Job;
use ite_core::event::{Component, ToolReport};
use ite_core::plan::{Step, ToolId};
use ite_core::{Diagnostic, Diagnostics, Failure, Suite, Value};

use crate::access::{self, tool_access};
use crate::reflection::conflicts::{Conflict, Offered};
use crate::reflection::{self, Reflected};
use crate::secrets::Secrets;
use crate::tools::{Site, Tools};

/// A tool that takes longer is left for the tests to find out about.
const TIMEOUT: Duration = Duration::from_secs(2);

/// What `ite tools` shows: the project's tools, and then the other registered ones.
pub fn survey_all(job: &std::sync::Arc<Job>) -> Result<Vec<ToolReport>, Diagnostics> {
    let (runtime, mut secrets) = (crate::engine::runtime()?, Secrets::default());
    let site = Site::new(job, &[])?;
    let mut tools = Tools::new(job, &site, None, &mut secrets)?;
    runtime.block_on(async {
        let mut reports = Vec::new();
        for tool in (0..job.settings.tools.len()).map(ToolId::new) {
            reports.push(survey(&mut tools, tool, &[], &secrets, &mut drop).await.0);
        }
        let listed = site.registered().await.map_err(|cause| ToolReport {
            name: "registry".to_owned(),
            unreachable: Some(cause),
            ..ToolReport::default()
        });
        let others = listed.map(|all| {
            all.into_iter()
                .filter(|(name, _)| !tools.uses_name(name))
                .map(|(name, address)| ToolReport {
                    name: format!("registered as {name}"),
                    address,
                    ..ToolReport::default()
                })
                .collect()
        });
        reports.extend(others.unwrap_or_else(|failed| vec![failed]));
        Ok(reports)
    })
}

/// A tool's report, and its descriptors of the `protocols` if it gives any.
pub(crate) async fn survey(
    tools: &mut Tools,
    tool: ToolId,
    protocols: &[String],
    secrets: &Secrets,
    notice: &mut impl FnMut(String),
) -> (ToolReport, Option<Reflected>) {
    let reached = tools.reach(&[tool], notice).await;
    let (mut report, mut reflected) = (tools.describe(tool), None);
    match reached {
        Err(finding) => report.unreachable = Some(finding.message),
        Ok(())
            if !tools.speaks_grpc(tool) && (!protocols.is_empty() || report.address.is_empty()) => {
        }
        Ok(()) => {
            let (channel, start) = (tools.onlooker(tool).recording(Some(TIMEOUT)), Instant::now());
            let adapter = tool_access::Adapter(&channel);
            let first = async { (adapter.get_info(&()).await, start.elapsed()) };
            let ((info, round_trip), answer) =
                tokio::join!(first, reflection::ask(&channel, Some(protocols)));
            reflected = answer.ok();
            report.round_trip = round_trip.as_micros() as u64;
            report.protocols = reflected
                .iter()
                .flat_map(|own| &own.services)
                .map(|name| (name.clone(), Vec::new()))
                .collect();
            match info {
                Ok(info) => fill_in(&mut report, info, &adapter).await,
                Err(Failure::Tool(_)) => {}
                Err(failure) => report.unreachable = Some(failure.to_string()),
            }
        }
    }
    let components = report
        .components
        .iter_mut()
        .chain(&mut report.system)
        .flat_map(|own| [&mut own.name, &mut own.version, &mut own.comment]);
    components
        .chain(&mut report.unreachable)
        .chain([&mut report.address, &mut report.host])
        .for_each(|text| secrets.mask_text(text));
    (report, reflected)
}

async fn fill_in(
    report: &mut ToolReport,
    info: access::ToolInfo,
    adapter: &tool_access::Adapter<'_>,
) {
    let own = |access::Component { name, version, comment }| Component { name, version, comment };
    (report.host, report.components) =
        (info.host, info.tool.into_iter().chain(info.components).map(own).collect());
    let (system, protocols) =
        tokio::join!(adapter.get_system_information(&()), adapter.get_protocol_information(&()));
    report.system = system.unwrap_or_default().components.into_iter().map(own).collect();
    if let Ok(list) = protocols {
        report.protocols =
            list.protocols.into_iter().map(|own| (own.name, own.system_interfaces)).collect();
    }
}

/// An error at the first step that each conflict would affect.
pub(crate) fn conflicts(suite: &Suite, tool: ToolId, reflected: &Reflected) -> Vec<Diagnostic> {
    let (interface, offered, name) =
        (&suite.interface, Offered::new(reflected), &suite.tools[tool.index()].name);
    let may_call =
        |step: &Step| step.tool().literal().is_none_or(|target| target.equals(&Value::Tool(tool)));
    let plans = suite.all_plans().filter(|plan| plan.needs.tools.contains(&tool));
    let steps = plans
        .flat_map(|plan| &plan.nodes)
        .filter_map(|node| Some((node.op.step().filter(|step| may_call(step))?, node.span)));
    let (mut settled, mut errors) = (vec![false; interface.methods.len()], Vec::new());
    for (step, span) in steps {
        let id = interface[step.block].method;
        let cause = match (!settled[id.index()])
            .then(|| offered.conflict(interface, &interface[id]))
            .flatten()
        {
            // The test may be about just that.
            Some(Conflict::MissingMethod)
                if step
                    .pattern
                    .as_ref()
                    .is_some_and(|pattern| pattern.takes_error("UNIMPLEMENTED")) =>
            {
                continue;
            }
            Some(Conflict::MissingMethod) => {
                Some(format!("the tool has no method `{}`", interface[id].name))
            }
            Some(Conflict::Other(cause)) => Some(cause),
            None => None,
        };
        settled[id.index()] = true;
        errors.extend(cause.map(|cause| {
            let error = suite.error(
                span,
                format!("the interface of `{name}` conflicts with the project's: {cause}"),
            );
            error
                .note(format!("declared in {}", interface.locate(interface[id].origin)))
                .note("use the IDL of the tool's version")
        }));
    }
    errors
}
