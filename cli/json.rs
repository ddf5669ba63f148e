//! Replies as JSON, for `-c --json` and the wire's `details`.

use std::fmt::Display;

use marina_engine::agents::ledger::{Money, Spend};
use marina_engine::agents::transcript::ModelFacts;
use marina_engine::evidence::delivery::Checklist;
use marina_engine::evidence::proof::{Existing, Proof};
use marina_engine::evidence::subject::Subject;
use marina_engine::evidence::verdict::{CheckResult, Report, Venue, Verdict};
use marina_engine::isolation::container::Placement;
use marina_engine::present;
use marina_engine::project::check::{Exit, TestCounts};
use marina_engine::project::source::{Candidate, FileChange};
use marina_engine::reply::{Opened, Reply, Uncertain};
use marina_engine::session::{Artifact, Attempt, Body, Ending, Evidence, Forced, Header, Review, Task};
use serde_json::{Value, json};

pub(crate) fn failure(why: &impl Display) -> Value {
    json!({"ok": false, "text": why.to_string(), "data": {}})
}

pub(crate) fn files(files: &[FileChange]) -> Value {
    files
        .iter()
        .map(|file| json!({"path": file.path, "added": file.added, "removed": file.removed}))
        .collect()
}

pub(crate) fn data(reply: &Reply) -> Value {
    match reply {
        Reply::World(reply) => json!(reply),
        Reply::Held(approval) => json!({"request": marina_engine::reply::RequestView::from(&**approval)}),
        Reply::Started(header) | Reply::Resumed { session: header, .. } => {
            json!({"session": session(header)})
        }
        Reply::Entered { session: header, is_new, .. } => {
            json!({"session": session(header), "isNew": is_new})
        }
        Reply::Sessions { sessions, .. } => {
            json!({"sessions": sessions.iter().map(session).collect::<Value>()})
        }
        Reply::Tasks(tasks) => {
            let row = |(task, attempt): &(Task, Option<Attempt>)| json!({"id": task.id, "title": task.title, "attempt": attempt.as_ref().map(Attempt::id)});
            json!({"tasks": tasks.iter().map(row).collect::<Value>()})
        }
        Reply::Doctor(readiness) => {
            let checks = present::verification(readiness);
            json!({"checks": checks.as_ref().ok(), "checksProblem": checks.as_ref().err()})
        }
        Reply::Comment(reply) => json!(reply),
        Reply::Shots(shots) => json!({"shots": shots}),
        Reply::Automation(reply) => json!(reply),
        Reply::Sandbox(reply) => json!(reply),
        Reply::View(reply) => json!(reply),
        Reply::Runner(view) if let Some((queue, workers)) = &view.queue => {
            json!({"runner": "temporal", "queue": queue, "workers": workers.as_ref().ok()})
        }
        Reply::Runner(view) => match &view.placement {
            Placement::Sandbox => json!({"runner": "sandbox"}),
            Placement::Container(container) => json!({
                "runner": "container", "image": container.image, "sync": container.sync.to_string(), "workdir": container.workdir,
                "network": container.has_network, "cpus": container.cpus(), "memoryMb": container.memory_mb, "timeoutMs": container.timeout_ms,
                "limitsEnforced": view.engine.as_ref().and_then(|engine| Some(engine.as_ref().ok()?.enforces_limits)),
            }),
            Placement::Host => json!({"runner": "local"}),
            Placement::Nowhere => json!({"runner": null}),
        },
        Reply::TaskAdded(task) => json!({"id": task.id}),
        Reply::Status(status) => {
            let uncertain = status.uncertain.iter().map(|Uncertain { effect, files, leftovers }| {
                let files: Value =
                    files.iter().map(|(path, now)| json!({"path": path, "now": now.to_string()})).collect();
                json!({"action": effect.intent.to_string(), "files": files, "leftovers": leftovers})
            });
            let roots = json!({"inputs": status.data_roots.inputs, "outputs": status.data_roots.outputs});
            let more = json!({"session": session(&status.session), "dataRoots": roots, "readiness": status.readiness(), "uncertain": uncertain.collect::<Value>(), "latestChecks": status.later_evidence.as_ref().map(|later| later.standing.to_string())});
            merge(assessment(status.attempt.as_ref(), &status.evidence), more)
        }
        Reply::Review { attempt, evidence, report, spend: cost, observed } => {
            let more = json!({
                "account": account(attempt),
                "isVerified": evidence.is_verified(),
                "notices": evidence.notices(),
                "observedAt": observed,
                "cost": spend(*cost),
                "files": attempt.files.as_deref().map(files),
                "changedByCommands": attempt.share().map(|share| share.by_commands).unwrap_or_default(),
                "changedByOthers": attempt.share().map(|share| share.by_others).unwrap_or_default(),
                "tests": report.as_ref().and_then(|report| report.tests()),
                "candidate": report.as_ref().and_then(|report| report.subject.candidate()).map(candidate),
            });
            merge(assessment(Some(attempt), evidence), more)
        }
        Reply::Files(listing) => json!({"paths": listing.paths, "omitted": listing.omitted}),
        Reply::Excerpt(excerpt) => json!({
            "path": excerpt.path, "firstLine": excerpt.first_line, "lines": excerpt.lines, "totalLines": excerpt.total_lines,
        }),
        Reply::Matches(matches) => {
            let hits =
                matches.hits.iter().map(|hit| json!({"path": hit.path, "line": hit.line, "text": hit.text}));
            json!({"hits": hits.collect::<Value>(), "isCut": matches.cut})
        }
        Reply::Diff { diff, .. } => json!({"files": files(&diff.files)}),
        Reply::Proposed { id, diff } | Reply::Changed { id, diff, .. } => {
            json!({"id": id, "files": files(&diff.files)})
        }
        Reply::Checkpointed { id, .. }
        | Reply::Recorded { id, .. }
        | Reply::Rejected(id)
        | Reply::Admitted(id) => {
            json!({"id": id})
        }
        Reply::Shown(opened) if let Body::Verification(report) = &opened.artifact.body => {
            merge(artifact(opened), checks(report, &opened.texts))
        }
        Reply::Checked(opened) | Reply::Shown(opened) => artifact(opened),
        Reply::Artifacts { artifacts, .. } | Reply::Thread { notes: artifacts, .. } => {
            let rows = artifacts
                .iter()
                .map(|artifact| json!({"id": artifact.id, "kind": artifact.body.kind().to_string()}));
            json!({"artifacts": rows.collect::<Value>()})
        }
        Reply::Cost(cost) => json!({
            "today": spend(cost.today),
            "models": cost.by_model.iter().map(|(model, own)| (model.clone(), spend(*own))).collect::<serde_json::Map<_, _>>(),
            "attempt": cost.attempt.as_ref().map(|(id, own)| merge(json!({"id": id}), spend(*own))),
            "days": cost.by_day.iter().map(|(start, own)| merge(json!({"startsAt": start, "pricedUsd": own.priced.dollars()}), spend(*own))).collect::<Value>(),
            "dailyCapUsd": cost.caps.daily.map(Money::dollars),
            "taskCapUsd": cost.caps.per_task.map(Money::dollars),
        }),
        Reply::Models { chosen, reachable } => {
            let row = |facts: &ModelFacts| {
                let price = facts.price.map(|price| json!({"input": Money(price.input).dollars(), "output": Money(price.output).dollars()}));
                json!({"model": facts.model, "windowTokens": facts.window_tokens, "usdPerMillionTokens": price})
            };
            json!({"model": chosen.as_ref().ok(), "models": reachable.iter().map(row).collect::<Value>()})
        }
        Reply::Baseline { known, accepted } => json!({"knownFailures": known, "accepted": accepted}),
        Reply::McpServers(names) => json!({"servers": names}),
        Reply::Compacted(done) => json!({"archive": done.as_ref().map(|(id, ..)| id)}),
        Reply::ShownLines { id, first_line, lines, total_lines } => {
            json!({"id": id, "firstLine": first_line, "lines": lines, "totalLines": total_lines})
        }
        Reply::Dispatched { attempt, .. } => {
            json!({"attempt": {"id": attempt.id(), "status": attempt.status(), "taskId": attempt.assignment.task}})
        }
        Reply::Finished { attempt, evidence, .. } => {
            merge(assessment(Some(attempt), evidence), json!({"files": attempt.files.as_deref().map(files)}))
        }
        _ => json!({}),
    }
}

fn session(header: &Header) -> Value {
    json!({"id": header.id, "title": header.title, "workspace": header.root, "status": header.phase.to_string()})
}

fn assessment(attempt: Option<&Attempt>, evidence: &Evidence) -> Value {
    let attempt = attempt.map(|attempt| {
        let review = attempt.review.as_ref().map(|(_, review)| review.to_string());
        json!({"id": attempt.id(), "status": attempt.status(), "taskId": attempt.assignment.task, "worker": attempt.assignment.worker, "crew": attempt.assignment.roster, "assumptions": assumptions(attempt), "budgetForced": attempt.forced.map(forced), "submittedBy": attempt.submitted_by, "review": review})
    });
    json!({
        "attempt": attempt,
        "verification": evidence.standing.to_string(),
        "verificationReason": evidence.explanation(),
        "knownFailures": evidence.known_failures,
        "flaky": evidence.flaky,
        "receipt": evidence.receipt,
        "proof": evidence.proof.as_ref().map(proof),
        "requirements": evidence.checklist.as_ref().map(requirements),
    })
}

/// What was asked for, what came of it, and who decided.
fn account(attempt: &Attempt) -> Value {
    let (given, ending) = (&attempt.assignment, attempt.ending());
    let decision = attempt.review.as_ref().map(|(stamp, review)| {
        let reason = if let Review::AcceptedUnverified { reason } = review { Some(reason) } else { None };
        let was_verified = matches!(review, Review::Approved(then) if then.is_verified());
        json!({"by": stamp.by, "at": stamp.at, "reason": reason, "wasVerified": was_verified})
    });
    json!({
        "request": given.request,
        "model": given.model,
        "requiredVerification": given.contract.verification.map(|mode| mode.to_string()),
        "startedAt": attempt.started,
        "endedAt": attempt.ended.as_ref().map(|(at, _)| at),
        "summary": attempt.summary(),
        "testChanges": attempt.test_changes,
        "unfinished": ending.and_then(Ending::reason),
        "cutShort": attempt.forced.map(|forced| forced.to_string()),
        "decision": decision,
    })
}

/// `outputs` are in the order of [`Body::texts`].
fn checks(report: &Report, outputs: &[String]) -> Value {
    let check = |(result, output): (&CheckResult, &String)| {
        json!({
            "command": result.check.to_string(),
            "status": result.verdict().state.to_string(),
            "exit": exit(&result.exit),
            "tests": result.tests,
            "durationMs": result.duration_ms,
            "output": output,
        })
    };
    let installation = report.installation.as_ref().map(|install| {
        json!({"command": install.argv.to_string(), "exit": exit(&install.exit), "durationMs": install.duration_ms, "output": outputs.last()})
    });
    let digests =
        if let Subject::Delivery(checked) = &report.subject { checked.digests.as_slice() } else { &[] };
    json!({
        "checks": report.checks.iter().zip(outputs).map(check).collect::<Value>(),
        "installation": installation,
        "notes": report.notes,
        "digests": digests,
    })
}

fn exit(exit: &Exit) -> Value {
    let (kind, code, signal) = match exit {
        Exit::Code(code) => ("exited", Some(code), None),
        Exit::NoTests(code) => ("no_tests", Some(code), None),
        Exit::Signal(signal) => ("killed", None, Some(signal)),
        Exit::TimedOut => ("timed_out", None, None),
        Exit::Cancelled => ("cancelled", None, None),
        Exit::Missing { .. } => ("missing", None, None),
        Exit::Broken { .. } => ("broken", None, None),
    };
    json!({"kind": kind, "code": code, "signal": signal, "text": exit.to_string()})
}

/// `usd` is null unless every call had a price.
pub(crate) fn spend(spend: Spend) -> Value {
    json!({
        "usd": spend.cost().map(Money::dollars),
        "calls": spend.calls,
        "unpricedCalls": spend.unpriced_calls,
        "inputTokens": spend.usage.input_tokens,
        "cachedInputTokens": spend.usage.cached_input_tokens,
        "outputTokens": spend.usage.output_tokens,
    })
}

pub(crate) fn assumptions(attempt: &Attempt) -> Value {
    attempt
        .assumptions
        .iter()
        .map(|made| json!({"text": made.text, "source": if made.is_block { "block" } else { "worker" }}))
        .collect()
}

/// In milliseconds, or in US dollars.
pub(crate) fn forced(forced: Forced) -> Value {
    match forced {
        Forced::Deadline { used_ms, cap_ms } => json!({"reason": "deadline", "used": used_ms, "cap": cap_ms}),
        Forced::Spend { used, cap } => {
            json!({"reason": "spend", "used": used.map(Money::dollars), "cap": cap.map(Money::dollars)})
        }
    }
}

pub(crate) fn proof(proof: &Proof) -> Value {
    let (tests, reason) = match &proof.existing_tests {
        Existing::Rewritten(named) | Existing::Weakened(named) | Existing::Removed(named) => {
            (named.tests.as_slice(), None)
        }
        Existing::Unavailable { reason } => (&[][..], Some(reason)),
        Existing::Untouched | Existing::Intact => (&[][..], None),
    };
    json!({
        "existingTests": proof.existing_tests.to_string(),
        "regression": proof.regression.to_string(),
        "paths": proof.paths,
        "tests": tests,
        "reason": reason,
        "reliesOn": proof.relies_on,
    })
}

pub(crate) fn requirements(checklist: &Checklist) -> Value {
    let not_checkable =
        checklist.not_checkable.iter().map(|(text, reason)| json!({"text": text, "reason": reason}));
    json!({
        "listed": checklist.listed(),
        "verified": checklist.verified,
        "unverified": checklist.unverified,
        "notCheckable": not_checkable.collect::<Value>(),
    })
}

fn venue(Venue { image, queue, worker }: &Venue) -> Value {
    let kind = if queue.is_some() { "temporal" } else { image.as_ref().map_or("local", |_| "container") };
    json!({"kind": kind, "image": image, "queue": queue, "worker": worker})
}

fn candidate(Candidate { capture, reference, commit }: &Candidate) -> Value {
    json!({"tree": capture.tree, "ref": reference, "commit": commit, "base": capture.base})
}

fn artifact(opened: &Opened) -> Value {
    let verdict = |verdict: &Verdict, tests: Option<TestCounts>| json!({"status": verdict.state.to_string(), "reason": verdict.reason, "tests": tests.unwrap_or_default()});
    let Artifact { id, body, .. } = &opened.artifact;
    let more = match body {
        Body::Output(result) => {
            merge(verdict(&result.verdict(), result.tests), json!({"exit": exit(&result.exit)}))
        }
        Body::Visual { image, question, model, .. } => {
            json!({"path": image.path, "sha256": image.sha256, "question": question, "model": model, "observation": opened.texts.concat()})
        }
        Body::Mcp { exchange, is_error, .. } => {
            json!({"server": exchange.server, "isError": is_error, "result": opened.texts.concat()})
        }
        Body::Export { blob, bytes, .. } => json!({"sha256": blob, "bytes": bytes}),
        Body::Request { state, .. } => json!({"status": state.to_string()}),
        Body::Proof { proof: own, .. } => json!({"proof": proof(own)}),
        Body::Verification(report) => {
            let successor = if let Subject::Candidate(checked) = &report.subject {
                checked.successor.as_ref()
            } else {
                None
            };
            let more = json!({
                "candidate": report.subject.candidate().map(candidate),
                "successor": successor.map(|(successor, _)| candidate(successor)),
                "borrowed": report.subject.loan().map(|loan| json!({"dependencies": loan.dependencies, "files": loan.files})),
                "notBorrowed": report.subject.loan().map(|loan| &loan.refused),
                "executionRunner": venue(&report.venue),
                "knownFailures": report.failures.as_ref().map_or(&[][..], |failures| &failures.old),
                "newFailures": report.failures.as_ref().map(|failures| &failures.new.tests),
                "flaky": report.flaky,
                "withheld": report.subject.movement(),
                "requirements": report.checklist().as_ref().map(requirements),
                "proof": opened.proof.as_ref().map(proof),
            });
            merge(verdict(&report.verdict, report.tests()), more)
        }
        _ => json!({}),
    };
    merge(json!({"id": id, "kind": body.kind().to_string()}), more)
}

fn merge(mut object: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}
