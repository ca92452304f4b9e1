#include "roost/client/call_options.h"

namespace roost {

CallOptions CallOptions::metadata(std::string_view key, std::string value) const {
  CallOptions changed = *this;
  changed.extras_.unshare().metadata.add(key, std::move(value));
  return changed;
}

CallOptions CallOptions::metadata(const Metadata& entries) const {
  CallOptions changed = *this;
  Metadata& own = changed.extras_.unshare().metadata;
  for (const auto& [key, value] : entries.entries()) own.add(key, value);
  return changed;
}

CallOptions CallOptions::attachment(const Attachment& bytes) const {
  CallOptions changed = *this;
  changed.extras_.unshare().attachment.append(bytes);
  return changed;
}

CallOptions CallOptions::key(std::string key) const {
  CallOptions changed = *this;
  changed.extras_.unshare().key = std::move(key);
  return changed;
}

CallOptions CallOptions::gzip(bool wanted) const {
  CallOptions changed = *this;
  changed.extras_.unshare().gzip = wanted;
  return changed;
}

CallOptions CallOptions::parent(const Span& span) const {
  CallOptions changed = *this;
  detail::Lineage& lineage = changed.lineage_.unshare();
  if (std::exchange(lineage.span, span).trace != span.trace) lineage.trace_state.clear();
  return changed;
}

CallOptions CallOptions::stop_token(std::stop_token token) const {
  CallOptions changed = *this;
  changed.lineage_.unshare().stop = std::move(token);
  return changed;
}

}  // namespace roost
