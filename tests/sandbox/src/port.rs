//! Loopback ports for programs that must be told one in advance.

use std::fmt;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;

use anyhow::{Context, Result};

/// Below the range from which systems pick for outgoing connections and for port 0.
const CANDIDATES: Range<u16> = 15_000..30_000;

/// A free TCP port that no other sandbox takes while this value lives, even while nothing listens
/// on it. Displays as `127.0.0.1:PORT`.
pub struct Port {
    number: u16,
    /// The UDP port of the same number is the lock between processes.
    _claim: UdpSocket,
}

impl Port {
    pub fn reserve() -> Result<Self> {
        let claim = |number| {
            let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            Some(Self { number, _claim: claim })
        };
        (0..200).find_map(|_| claim(fastrand::u16(CANDIDATES))).context("no loopback port is free")
    }

    pub fn number(&self) -> u16 {
        self.number
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", Ipv4Addr::LOCALHOST, self.number)
    }
}
