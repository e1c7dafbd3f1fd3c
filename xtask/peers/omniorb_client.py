"""Calls the echo server: REFERENCE CALLS"""

import sys
from pathlib import Path

from omniORB import CORBA, importIDL

importIDL(str(Path(__file__).with_name("echo_long.idl")))
echo = CORBA.ORB_init([]).string_to_object(sys.argv[1])
for number in range(int(sys.argv[2])):
    if echo.echoLong(number) != number:
        sys.exit("the echo is wrong")
