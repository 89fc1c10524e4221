-- Some rules for a simple IOU.
-- quickstart: proved

any policy

param watcher : Party
asset Iou:Iou.amount issued by issuer owned by owner per currency

rule split_keeps_owner on Iou:Iou.Iou_Split
  ensures forall new in created(Iou:Iou). new.owner == this.owner

rule splits_are_seen on Iou:Iou.Iou_Split
  requires watcher in this.observers
  ensures forall new in created(Iou:Iou). watcher in witnesses(new)

rule split_is_always_open on Iou:Iou.Iou_Split
  requires 0.0 < arg.splitAmount and arg.splitAmount < this.amount
  succeeds

rule issuer_never_changes on any choice of Iou:Iou
  ensures forall new in created(Iou:Iou). new.issuer == this.issuer

rule merge_adds_up on Iou:Iou.Iou_Merge
  ensures sum(c.amount for c in created(Iou:Iou)) == sum(c.amount for c in consumed(Iou:Iou))
