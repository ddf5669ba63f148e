//! The fence's name server. An allowed host gets an address of the fence's own, where the relay listens for it.
//!
//! So a tool needs to know of no proxy, and a test suite meets no proxy variable. No question leaves the machine.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};

use crate::fence::Hosts;

/// Its network, 198.18.0.0/24, is set aside for benchmarks, so no real host is in it.
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
const ANSWER_SECONDS: u32 = 3600;

/// The addresses that the fence's loopback has beside the usual ones.
pub(super) fn addresses(hosts: &Hosts) -> Vec<Ipv4Addr> {
    let mut literal: Vec<Ipv4Addr> = hosts.allowed.iter().filter_map(|(host, _)| host.parse().ok()).collect();
    literal.retain(|address| !address.is_loopback());
    literal.dedup();
    [FIRST_ADDRESS].into_iter().chain(literal).collect()
}

/// The files that send every question here, but those for the machine's own names.
pub(super) fn settings() -> Vec<(PathBuf, Vec<u8>)> {
    let known = std::fs::read_to_string("/etc/hosts").unwrap_or_default();
    let is_own = |line: &&str| {
        line.split_whitespace()
            .next()
            .and_then(|word| word.parse::<IpAddr>().ok())
            .is_some_and(|at| at.is_loopback())
    };
    let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let own: String = known.lines().filter(is_own).map(|line| format!("{line}\n")).collect();
    vec![
        ("/etc/resolv.conf".into(), b"nameserver 127.0.0.1\n".to_vec()),
        ("/etc/hosts".into(), format!("{own}127.0.0.1 localhost {machine}\n").into_bytes()),
    ]
}

/// The address for the allowed host that was looked up after `earlier` others.
pub(super) fn address_after(earlier: usize) -> Option<Ipv4Addr> {
    let last = u8::try_from(earlier + 2).ok().filter(|&last| last < u8::MAX)?;
    Some(Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() & !0xff | u32::from(last)))
}

/// The answer to a question, if it is one. `admit` gives an allowed host's address.
pub(super) fn answer(question: &[u8], admit: impl FnOnce(String) -> Option<Ipv4Addr>) -> Option<Vec<u8>> {
    let packet = Packet::parse(question).ok()?;
    let (mut reply, asked) = (Packet::new_reply(packet.id()), packet.questions.into_iter().next()?);
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    let name = asked.qname.to_string().to_ascii_lowercase();
    let is_host = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
        && ![".arpa", ".invalid"].iter().any(|ending| name.ends_with(ending));
    let address = match is_host {
        true if name.ends_with(".localhost") => Some(Ipv4Addr::LOCALHOST),
        true => admit(name),
        false => None,
    };
    match address {
        None => *reply.rcode_mut() = RCODE::NameError,
        Some(address) if asked.qtype == QTYPE::TYPE(TYPE::A) => {
            let record = RData::A(address.into());
            reply.answers.push(ResourceRecord::new(asked.qname.clone(), CLASS::IN, ANSWER_SECONDS, record));
        }
        Some(_) => {}
    }
    reply.questions.push(asked);
    reply.build_bytes_vec().ok()
}
