//! Link types, by their numbers and names in tcpdump.org's list of `LINKTYPE_` values.

pub const NULL: u16 = 0;
pub const ETHERNET: u16 = 1;
pub const PPP: u16 = 9;
pub const PPP_HDLC: u16 = 50;
pub const PPP_ETHER: u16 = 51;
pub const RAW: u16 = 101;
pub const C_HDLC: u16 = 104;
pub const IEEE802_11: u16 = 105;
pub const LOOP: u16 = 108;
pub const LINUX_SLL: u16 = 113;
pub const IEEE802_11_PRISM: u16 = 119;
pub const IEEE802_11_RADIOTAP: u16 = 127;
pub const IEEE802_11_AVS: u16 = 163;
pub const PPI: u16 = 192;
pub const IPV4: u16 = 228;
pub const IPV6: u16 = 229;
pub const NFLOG: u16 = 239;
pub const LINUX_SLL2: u16 = 276;

/// The name of a common link type that is not decoded.
pub fn name(link_type: u16) -> Option<&'static str> {
    Some(match link_type {
        6 => "IEEE802_5",
        8 => "SLIP",
        10 => "FDDI",
        107 => "FRELAY",
        117 => "PFLOG",

        187 => "BLUETOOTH_HCI_H4",
        189 => "USB_LINUX",
        195 => "IEEE802_15_4",
        197 => "ERF",
        201 => "BLUETOOTH_HCI_H4_WITH_PHDR",
        220 => "USB_LINUX_MMAPPED",
        227 => "CAN_SOCKETCAN",
        230 => "IEEE802_15_4_NOFCS",
        249 => "USBPCAP",
        251 => "BLUETOOTH_LE_LL",
        253 => "NETLINK",
        258 => "PKTAP",
        _ => return None,
    })
}
