chan first = [2] of { byte };
chan second = [3] of { byte };
byte sum, count, n;
active proctype all() {
    do
    :: d_step { nfull(first) -> first!count; count = (count + 1) % 5 }
    :: d_step { nempty(first) && nfull(second) -> first?n; second!n; n = 0 }
    :: d_step { nempty(first) && nfull(second) -> first?n; second!n * 2; n = 0 }
    :: d_step { nempty(second) -> second?n; sum = (sum + n) % 7; n = 0; assert(sum < 7) }
    od
}
