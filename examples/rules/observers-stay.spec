-- An observer of an IOU is still one after it changes hands.
-- quickstart: violated

any policy

param watcher : Party

rule observers_stay on Iou:IouTransfer.IouTransfer_Accept
  requires watcher in this.iou.observers
  ensures forall new in created(Iou:Iou). watcher in stakeholders(new)
