"""The records of a zip file, after PKWARE's APPNOTE.TXT."""

from struct import Struct

LOCAL_MAGIC = b"PK\x03\x04"
CENTRAL_MAGIC = b"PK\x01\x02"
DESCRIPTOR_MAGIC = b"PK\x07\x08"
END_MAGIC = b"PK\x05\x06"
END64_MAGIC = b"PK\x06\x06"
LOCATOR_MAGIC = b"PK\x06\x07"

# magic, version needed, flags, method, time, date, crc, packed size, size,
# name length, extra length
LOCAL = Struct("<4s5H3I2H")
# magic, version made by, then as LOCAL; comment length, disk, internal and external
# attributes, offset of the local header
CENTRAL = Struct("<4s6H3I5H2I")
# magic, disk, directory's disk, members on the disk, members, directory's size and
# offset, comment length
END = Struct("<4s4H2IH")
# magic, length of the rest, two versions, then as END without the comment
END64 = Struct("<4sQ2H2I4Q")
# magic, disk, offset of END64, disks
LOCATOR = Struct("<4sIQI")
# tag, length
EXTRA = Struct("<2H")

ZIP64_TAG = 1
OVERFLOW_16 = 0xFFFF
OVERFLOW_32 = 0xFFFFFFFF

STORED = 0
DEFLATED = 8

ENCRYPTED_FLAG = 0x1
DESCRIPTOR_FLAG = 0x8
UTF8_FLAG = 0x800
