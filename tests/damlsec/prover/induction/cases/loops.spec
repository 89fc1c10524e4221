rule t_lowest_0 on function N:lowest(cap, xs) ensures result <= cap and (forall x in xs. result <= x)
rule t_lowest_1 on function N:lowest(cap, xs) ensures result == cap or result in xs
rule f_lowest_2 on function N:lowest(cap, xs) ensures count(xs) >= 4 implies result < cap
rule t_peak_1 on function N:peak(xs) ensures forall r in result. r in xs
rule f_top_1 on function N:top(xs) ensures count(xs) > 4 implies result in xs
rule t_best_1 on function N:best(b, bs) ensures result == b or result in bs
rule f_pow2_1 on function N:pow2(n) ensures result /= 4096
rule t_hanoi_0 on function N:hanoi(n) ensures result >= n
rule t_height_0 on function N:height(e) ensures result >= 0
rule t_wrap_0 on function N:wrap(x, xs, ys) ensures result == (xs ++ [x]) ++ ys
rule f_wrap_1 on function N:wrap(x, xs, ys) ensures count(ys) > 3 implies result == [x] ++ xs ++ ys
rule t_nub_0 on function N:nub(xs) ensures distinct(result) and set(result) == set(xs)
rule t_firsts_0 on function N:firsts(bs) ensures distinct(b.who for b in result)
rule f_firsts_1 on function N:firsts(bs) ensures count(result) < 4
rule t_strict_0 on function N:strict(xs) ensures distinct(xs)
rule t_running_0 on function N:running(xs) requires forall x in xs. x >= 0 ensures forall r in result. r >= 0
rule t_votes_0 on function N:votes(xs) ensures sum(v for (k, v) in result) == count(xs)
rule f_votes_2 on function N:votes(xs) ensures forall (k, v) in result. v < 5
rule t_fees_0 on function N:fees(xs) ensures result <= sum(xs) * 0.03 + count(xs) * 0.00000000005
rule f_fees_1 on function N:fees(xs) ensures result <= sum(xs) * 0.03 + 0.0000000002
rule t_thirds_0 on function N:thirds(xs) requires forall x in xs. x >= 0 ensures 3 * result <= sum(xs) and sum(xs) <= 3 * result + 2 * count(xs)
rule t_Sweep_0 on Coin.Sweep ensures distinct(arg.a ++ arg.b)
rule f_Sweep_1 on Coin.Sweep ensures count(consumed(Coin)) < 8
rule t_Grid_0 on Coin.Grid ensures forall r in arg.rows. distinct(r) and arg.last not in r
rule t_Pairs_0 on Coin.Pairs ensures distinct([p._1 for p in result] ++ [p._2 for p in result])
rule f_Look_1 on Coin.Look ensures count(arg.cs) > 2 implies distinct(arg.cs)
