#ifndef PHONES
#define PHONES 4
#endif
active [PHONES] proctype phone() {
    byte state;
    do
    :: d_step { state == 0 -> state = 1 }
    :: d_step { state == 0 -> state = 2 }
    :: d_step { state == 1 -> state = 3 }
    :: d_step { state == 2 || state == 3 -> state = 4 }
    :: d_step { state == 4 -> state = 0 }
    od
}
