"""Calls the echo server: REFERENCE CALLS"""

import sys

from omniORB import CORBA, importIDL

importIDL("echo.idl")
echo = CORBA.ORB_init([]).string_to_object(sys.argv[1])
for number in range(int(sys.argv[2])):
    if echo.echoLong(number) != number:
        sys.exit("the echo is wrong")
