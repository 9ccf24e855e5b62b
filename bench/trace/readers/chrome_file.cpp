#include "bench/trace/readers/chrome_file.hpp"

#include <array>

// simdjson wants a whole document in memory. This file cuts a stream into documents for it: batches
// of events, and the members around them.
namespace overlap::inline trace {
namespace {

constexpr Bytes kMostPieceBytes = 16 * kMiB;  // of one event, or of all that is not events
constexpr std::string_view kSpace = " \t\r\n";
constexpr std::size_t kNowhere = std::string::npos;

constexpr unsigned kQuote = 1, kSpecial = 2;
constexpr auto kClasses = [] {
  std::array<std::uint8_t, 256> classes{};
  classes['"'] = kQuote;
  classes['{'] = classes['}'] = classes['\\'] = classes['\0'] = kSpecial;
  return classes;
}();

/// Just past the object that opens at `at`, or kNowhere if the text ends first.
std::size_t end_of_object(const std::string& text, std::size_t at) {
  const char* const bytes = text.c_str();  // whose terminator stops the inner loop
  unsigned quotes = 0;
  for (int depth = 0; at < text.size(); ++at) {
    for (unsigned kind = 0; (kind = kClasses[static_cast<unsigned char>(bytes[at])]) != kSpecial;
         ++at)
      quotes += kind;
    if (bytes[at] == '\\')
      ++at;
    else if (quotes % 2 == 0 && bytes[at] == '{')
      ++depth;
    else if (quotes % 2 == 0 && bytes[at] == '}' && --depth == 0)
      return at + 1;
  }
  return kNowhere;
}

class ChromeReader {
 public:
  ChromeReader(TraceSource& source, std::string text, EventSink sink)
      : source_(source), text_(std::move(text)), parser_(std::move(sink)) {}

  ChromeFile read() {
    if (text_.starts_with("\xEF\xBB\xBF")) text_.erase(0, 3);
    text_.erase(0, text_.find_first_not_of(kSpace));
    if (text_.empty()) throw NotATrace("it is empty");
    if (text_[0] == '[') {
      const std::size_t first = text_.find_first_not_of(kSpace, 1);
      if (first != kNowhere && text_[first] != '{' && text_[first] != ']') refuse_foreign();
      const bool closed = read_events();
      if (closed && read_rest().find_first_not_of(kSpace) != kNowhere)
        throw InputError("its JSON is damaged: text follows the end of the events");
      return {.unterminated = !closed};
    }
    if (text_[0] != '{') refuse_foreign();
    std::string members = read_until_events();
    if (!read_events()) throw InputError("it is truncated: it ends inside the list of events");
    members += "[]" + read_rest();
    const std::size_t end = end_of_object(members, 0);
    if (end == kNowhere) throw InputError("it is truncated: it ends after the list of events");
    if (members.find_first_not_of(kSpace, end) != kNowhere)
      throw InputError("its JSON is damaged: text follows its end");
    return {.header = parse_chrome_header(members)};
  }

 private:
  [[noreturn]] void refuse_foreign() const {
    if (text_.find("busbw") != kNowhere || text_.find("\"bus_bw\"") != kNowhere)
      throw NotATrace("it is nccl-tests output; read it with overlap-bench report");
    throw NotATrace(
        "it is not a PyTorch profiler trace, a Nsight Systems SQLite export, or a Horovod or "
        "BytePS timeline");
  }

  /// Leaves the text starting at the events' bracket.
  std::string read_until_events() {
    constexpr std::string_view kKey = "\"traceEvents\"";
    do {
      const std::size_t key = text_.find(kKey);
      if (key == kNowhere) continue;
      const std::size_t value = text_.find_first_not_of(" \t\r\n:", key + kKey.size());
      if (value == kNowhere) continue;
      if (text_[value] != '[') refuse_foreign();
      std::string before = text_.substr(0, value);
      text_.erase(0, value);
      return before;
    } while (text_.size() < kMostPieceBytes && source_.append_to(text_));
    if (text_.find("\"schemaVersion\"") != kNowhere && text_.size() < kMostPieceBytes &&
        end_of_object(text_, 0) == kNowhere)
      throw InputError("it is truncated: it ends before the list of events");
    refuse_foreign();
  }

  /// False if the file ends before the list does. Leaves the text that follows the list.
  bool read_events() {
    do {
      const std::size_t next = parse_whole_events();
      if (next != kNowhere && text_[next] == ']') {
        text_.erase(0, next + 1);
        return true;
      }
      if (next != kNowhere && text_[next] != '{')
        throw InputError("its JSON is damaged: the list of events holds something else");
      if (text_.size() > kMostPieceBytes)
        throw InputError("it is damaged: an event is over " + format_bytes(kMostPieceBytes) +
                         " long");
    } while (source_.append_to(text_));
    return false;
  }

  /// The text starts with one spare byte, before and after. Returns where its next item starts.
  std::size_t parse_whole_events() {
    const auto item_from = [&](std::size_t at) {
      while (at < text_.size() && (text_[at] == ',' || text_[at] == ' ' || text_[at] == '\n' ||
                                   text_[at] == '\r' || text_[at] == '\t'))
        ++at;
      return at < text_.size() ? at : kNowhere;
    };
    const std::size_t first = item_from(1);
    std::size_t last_end = 0;
    for (std::size_t at = first; at != kNowhere && text_[at] == '{'; at = item_from(last_end)) {
      const std::size_t end = end_of_object(text_, at);
      if (end == kNowhere) break;
      last_end = end;
    }
    if (last_end == 0) return first;
    text_[first - 1] = '[';
    text_.insert(last_end, 1, ']');
    parser_.parse(text_, first - 1, last_end + 1);
    text_.erase(0, last_end);
    return item_from(1);
  }

  std::string read_rest() {
    while (source_.append_to(text_)) {
      if (text_.size() > kMostPieceBytes)
        throw InputError("it is damaged: over " + format_bytes(kMostPieceBytes) +
                         " follow the events");
    }
    return text_;
  }

  TraceSource& source_;
  std::string text_;
  EventParser parser_;
};

}  // namespace

ChromeFile read_chrome_file(TraceSource& source, std::string text, EventSink sink) {
  return ChromeReader(source, std::move(text), std::move(sink)).read();
}

}  // namespace overlap::inline trace
