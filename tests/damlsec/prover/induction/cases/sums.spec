rule t_same_0 on function M:same(xs, ys) ensures result and distinct(xs) and distinct(ys) implies sum(xs) == sum(ys)
rule f_same_2 on function M:same(xs, ys) ensures result and distinct(xs) implies sum(xs) == sum(ys)
rule t_same_3 on function M:same(xs, ys) ensures result and distinct(xs) implies count(xs) <= count(ys)
rule t_byTo_0 on function M:byTo(ls) ensures forall (p, v) in result. v == sum(l.amt for l in ls if l.to_ == p)
rule t_group_0 on function M:group(ls) ensures sum(l.amt for (p, g) in result, l in g) == sum(l.amt for l in ls)
rule t_net_0 on function M:net(ls) ensures sum(v for (p, v) in result) == 0
rule t_deep_1 on function M:deep(lss) ensures forall (p, v) in result. v == sum(l.amt for ls in lss, l in ls if l.to_ == p)
rule t_uniq2_0 on function M:uniq2(xss) ensures result implies distinct(x for xs in xss, x in xs)
rule t_batch_0 on function M:batch(ls, as_) ensures result <= 0
