#include "roost/client/call_options.h"

namespace roost {

CallOptions CallOptions::metadata(std::string_view key, std::string value) const {
  CallOptions changed = *this;
  unshare(changed.extras_).metadata.add(key, std::move(value));
  return changed;
}

CallOptions CallOptions::metadata(const Metadata& entries) const {
  CallOptions changed = *this;
  Metadata& own = unshare(changed.extras_).metadata;
  for (const auto& [key, value] : entries.entries()) own.add(key, value);
  return changed;
}

CallOptions CallOptions::attachment(const Attachment& bytes) const {
  CallOptions changed = *this;
  unshare(changed.extras_).attachment.append(bytes);
  return changed;
}

CallOptions CallOptions::key(std::string key) const {
  CallOptions changed = *this;
  unshare(changed.extras_).key = std::move(key);
  return changed;
}

CallOptions CallOptions::gzip(bool wanted) const {
  CallOptions changed = *this;
  unshare(changed.extras_).gzip = wanted;
  return changed;
}

CallOptions CallOptions::parent(const Span& span) const {
  detail::Lineage lineage = lineage_ ? *lineage_ : detail::Lineage();
  if (std::exchange(lineage.span, span).trace != span.trace) lineage.trace_state.clear();
  CallOptions changed = *this;
  changed.lineage_ = std::make_shared<const detail::Lineage>(std::move(lineage));
  return changed;
}

CallOptions CallOptions::stop_token(std::stop_token token) const {
  CallOptions changed = *this;
  changed.stop_ = std::move(token);
  return changed;
}

}  // namespace roost
