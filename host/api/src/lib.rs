//! Paddock's custom resources and validated types. Internal to Paddock.
